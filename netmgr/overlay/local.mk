libebbtide_a_SOURCES += \
	netmgr/overlay/address.c netmgr/overlay/address.h \
	netmgr/overlay/atlas.c netmgr/overlay/atlas.h \
	netmgr/overlay/atlas_state.h \
	netmgr/overlay/calls.c \
	netmgr/overlay/card.c netmgr/overlay/card.h \
	netmgr/overlay/detour.c netmgr/overlay/detour.h \
	netmgr/overlay/frames.c netmgr/overlay/frames.h \
	netmgr/overlay/gauge.c netmgr/overlay/gauge.h \
	netmgr/overlay/gossip.c \
	netmgr/overlay/invitation.c netmgr/overlay/invitation.h \
	netmgr/overlay/keys.c netmgr/overlay/keys.h \
	netmgr/overlay/links.c \
	netmgr/overlay/membership.c \
	netmgr/overlay/network_clock.c netmgr/overlay/network_clock.h \
	netmgr/overlay/overlay.c netmgr/overlay/overlay.h \
	netmgr/overlay/overlay_state.h \
	netmgr/overlay/pings.c \
	netmgr/overlay/sockets.c netmgr/overlay/sockets.h \
	netmgr/overlay/ties.c netmgr/overlay/ties.h \
	netmgr/overlay/uplink.c netmgr/overlay/uplink.h \
	netmgr/overlay/wires.h
