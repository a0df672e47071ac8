libebbtide_a_SOURCES += eventmgr/soap/notify.h eventmgr/soap/service.h
