/* Hints to the compiler, for the code that each event passes through. */
#ifndef EBB_FUSION_LANGUAGE_HOT_H
#define EBB_FUSION_LANGUAGE_HOT_H

/* Where a compiler that weighs the size would keep a call. */
#define EBB_INLINE static inline __attribute__((always_inline))

/* For a seldom needed part of a function, so that the usual way through it stays short. */
#define EBB_APART static __attribute__((noinline))

#define EBB_SELDOM(condition) __builtin_expect((condition), 0)

#endif
