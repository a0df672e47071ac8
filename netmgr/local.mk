libebbtide_a_SOURCES += netmgr/directory.h netmgr/service.h
