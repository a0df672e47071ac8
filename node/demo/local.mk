ebbtide_SOURCES += \
	node/demo/pager.c node/demo/pager.h \
	node/demo/stage.c node/demo/stage.h \
	node/demo/story.c
