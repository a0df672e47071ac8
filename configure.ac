AC_INIT([Ebbtide], [0.1.0], [], [ebbtide])
AC_CONFIG_SRCDIR([core/event.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

dnl Autoconf removes "core" after each check, taking it for a core dump. Here it is a folder, and the
dnl failure would keep configure from removing its other leftovers.
rm() {
  for ebb_word; do shift; test "$ebb_word" = core || set -- "$@" "$ebb_word"; done
  command rm "$@"
}

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_SUBST([ARFLAGS], [cr])

dnl gsoapssl's flags change the library's structures, so every file gets them.
PKG_CHECK_MODULES([DEPS], [gsoapssl sqlite3 >= 3.38 libevent >= 2.1 libcurl >= 7.87 yajl
                           libpcre2-8 libsodium libconfuse serd-0 libevent_openssl openssl], [],
                  [AC_MSG_ERROR([$DEPS_PKG_ERRORS; run ./bootstrap deps])])
AC_CHECK_LIB([csv], [csv_init], [DEPS_LIBS="$DEPS_LIBS -lcsv"],
             [AC_MSG_ERROR([libcsv is missing; run ./bootstrap deps])])
AC_ARG_WITH([mqtt], [AS_HELP_STRING([--without-mqtt], [leave out MQTT, and libmosquitto])])
AS_IF([test "$with_mqtt" != no],
      [PKG_CHECK_MODULES([MQTT], [libmosquitto >= 2.0], [DEPS_LIBS="$DEPS_LIBS $MQTT_LIBS"],
                         [AC_MSG_ERROR([$MQTT_PKG_ERRORS; run ./bootstrap deps])])])
AM_CONDITIONAL([WITH_MQTT], [test "$with_mqtt" != no])
AC_ARG_WITH([nats], [AS_HELP_STRING([--without-nats], [leave out clusters, and libnats])])
AS_IF([test "$with_nats" != no],
      [PKG_CHECK_MODULES([NATS], [libnats >= 3.4], [DEPS_LIBS="$DEPS_LIBS $NATS_LIBS"],
                         [AC_MSG_ERROR([$NATS_PKG_ERRORS; run ./bootstrap deps])])])
AM_CONDITIONAL([WITH_NATS], [test "$with_nats" != no])

dnl These three are loaded at their first use (core/dynamic.h), so only their headers are needed.
PKG_CHECK_MODULES([ZMQ], [libzmq >= 4.3], [], [AC_MSG_ERROR([$ZMQ_PKG_ERRORS; run ./bootstrap deps])])
AC_ARG_WITH([postgres], [AS_HELP_STRING([--without-postgres], [leave out PostgreSQL, and libpq])])
AS_IF([test "$with_postgres" != no],
      [PKG_CHECK_MODULES([POSTGRES], [libpq], [],
                         [AC_MSG_ERROR([$POSTGRES_PKG_ERRORS; run ./bootstrap deps])])])
AM_CONDITIONAL([WITH_POSTGRES], [test "$with_postgres" != no])
AC_ARG_WITH([kafka], [AS_HELP_STRING([--without-kafka], [leave out Kafka, and librdkafka])])
AS_IF([test "$with_kafka" != no],
      [PKG_CHECK_MODULES([KAFKA], [rdkafka >= 2.0], [],
                         [AC_MSG_ERROR([$KAFKA_PKG_ERRORS; run ./bootstrap deps])])])
AM_CONDITIONAL([WITH_KAFKA], [test "$with_kafka" != no])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([make check needs cmocka])])
AC_PATH_PROG([SOAPCPP2], [soapcpp2])
AS_IF([test -z "$SOAPCPP2"], [AC_MSG_ERROR([gSOAP's soapcpp2 is missing; run ./bootstrap deps])])

dnl The first python3 on PATH may be a private one that cannot see the system's packages.
AC_ARG_VAR([PYTHON], [a Python 3 with pytest, pytest-xdist and zeep, for the system tests])
AC_CACHE_CHECK([for a Python 3 with pytest and zeep], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import pytest, xdist, zeep' 2>/dev/null],
           [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=python3])])
PYTHON=$ac_cv_path_PYTHON

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([sanitize], [AS_HELP_STRING([--enable-sanitize], [build with ASan and UBSan])])
WARNINGS="-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla"
WARNINGS="$WARNINGS -Wformat=2 -Wno-format-nonliteral -Wno-format-truncation -Wwrite-strings"
WARNINGS="$WARNINGS -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AS_IF([test "$enable_sanitize" = yes],
      [SANITIZERS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([WARNINGS])
AC_SUBST([SANITIZERS])

dnl The same objects go into the program and the shared library. Nothing is interposed, so calls are
dnl as direct as in a plain program. Symbols stay visible, since gSOAP calls back into ours.
AC_SUBST([SHARABLE], ["-fPIC -fno-semantic-interposition"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
