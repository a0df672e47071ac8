/* What a route or an operation asks of its caller. */
#ifndef EBB_CORE_RIGHT_H
#define EBB_CORE_RIGHT_H

enum ebb_right {
    EBB_RIGHT_ADMIN, /* It includes all others. As zero, it guards whatever states no right. */

    /* These three are given for topic filters. */
    EBB_RIGHT_PUBLISH,
    EBB_RIGHT_SUBSCRIBE,
    EBB_RIGHT_HISTORY,

    EBB_RIGHT_REGISTER,
    EBB_RIGHT_TUNNEL,
    EBB_RIGHT_MONITOR,
    EBB_GIVEN_RIGHTS, /* How many can be given. The rest follow from them. */

    EBB_RIGHT_ALL_HISTORY = EBB_GIVEN_RIGHTS,
    EBB_RIGHT_ANY,  /* The caller is admitted, with whatever rights. */
    EBB_RIGHT_NONE, /* Open to all. */
};

#endif
