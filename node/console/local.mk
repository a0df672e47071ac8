CONSOLE_FILES = \
	node/console/index.html \
	node/console/icon.svg \
	node/console/main.js \
	node/console/lib/api.js \
	node/console/lib/caller.js \
	node/console/lib/diff.js \
	node/console/lib/dom.js \
	node/console/lib/follow.js \
	node/console/lib/format.js \
	node/console/lib/json.js \
	node/console/lib/page.js \
	node/console/lib/preferences.js \
	node/console/parts/backtest.js \
	node/console/parts/code.js \
	node/console/parts/events.js \
	node/console/parts/forms.js \
	node/console/parts/network_picture.js \
	node/console/parts/plot.js \
	node/console/parts/scales.js \
	node/console/parts/search_form.js \
	node/console/parts/timeline.js \
	node/console/parts/versions.js \
	node/console/parts/widgets.js \
	node/console/styles/code.css \
	node/console/styles/pictures.css \
	node/console/styles/shell.css \
	node/console/styles/theme.css \
	node/console/styles/widgets.css \
	node/console/views/cluster.js \
	node/console/views/concerns.js \
	node/console/views/devices.js \
	node/console/views/editing.js \
	node/console/views/event.js \
	node/console/views/explanation.js \
	node/console/views/flows.js \
	node/console/views/history.js \
	node/console/views/live.js \
	node/console/views/network.js \
	node/console/views/overview.js \
	node/console/views/rules.js \
	node/console/views/sign_in.js \
	node/console/views/subscriptions.js \
	node/console/views/taxonomy.js

EXTRA_DIST += $(CONSOLE_FILES) \
	node/console/.eslintrc.json node/console/jsconfig.json node/console/types.d.ts
nodist_ebbtide_SOURCES += node/console/files.c
CLEANFILES += node/console/files.c node/console/files.bin

# node/http/console.c reads this.
node/console/files.bin: $(CONSOLE_FILES) node/console/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for path in $(CONSOLE_FILES); do \
		printf '%s\0' "$${path#node/console/}" && cat "$(srcdir)/$$path" && printf '\0' || exit; \
	done >$@.tmp && mv $@.tmp $@

node/console/files.c: node/console/files.bin
	$(AM_V_GEN)name=ebb_console_files; file=node/console/files.bin; $(embed)
