libebbtide_a_SOURCES += \
	core/arena.c core/arena.h \
	core/batch.c core/batch.h \
	core/bounds.h \
	core/binary.c core/binary.h \
	core/buffer.c core/buffer.h \
	core/clock.h \
	core/cloudevents.c core/cloudevents.h \
	core/db.c core/db.h \
	core/db_copy.c core/db_copy.h \
	core/db_files.c core/db_files.h \
	core/db_salvage.c core/db_salvage.h \
	core/dynamic.c core/dynamic.h \
	core/error.c core/error.h \
	core/event.c core/event.h \
	core/event_csv.c core/event_csv.h \
	core/event_decode.c core/event_decode.h \
	core/event_encode.c core/event_encode.h \
	core/event_fields.c core/event_fields.h \
	core/event_line.c core/event_line.h \
	core/histogram.h \
	core/horizon.c core/horizon.h \
	core/json.c core/json.h \
	core/json_member.c core/json_member.h \
	core/json_word.h \
	core/limits.h \
	core/map.c core/map.h \
	core/memory.c core/memory.h \
	core/regex.c core/regex.h \
	core/report.c core/report.h \
	core/right.h \
	core/size.c core/size.h \
	core/suggest.c core/suggest.h \
	core/text.c core/text.h \
	core/throttle.c core/throttle.h \
	core/timer.h \
	core/timestamp.c core/timestamp.h \
	core/topic.c core/topic.h \
	core/url.c core/url.h \
	core/wire.c core/wire.h
