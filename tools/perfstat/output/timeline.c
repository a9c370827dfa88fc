// SPDX-License-Identifier: GPL-2.0
/* The files of --timeline. */
#include "output/timeline.h"

int timeline_open(struct timeline *timeline, const char *path)
{
	static const struct timeline_format *const formats[] = { &svg_format, &trace_event_format };

	*timeline = (struct timeline){ path };
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(strrchr(path, '.') ?: "", formats[i]->suffix))
			timeline->format = formats[i];
	if (!timeline->format)
		return print_error("--timeline: the name '%s' must end in .svg or .json", path);
	if (result_file_open(&timeline->file, path, false))
		return print_error("cannot write to %s: %m", path);
	return 0;
}

int timeline_write(struct timeline *timeline, const struct timeline_layout *layout,
		   const char *title)
{
	timeline->format->write(timeline->file.stream, layout, title);
	timeline->has_failed = result_file_commit(&timeline->file, true);
	return timeline->has_failed ? print_error("cannot write to %s: %m", timeline->path) : 0;
}

int timeline_close(struct timeline *timeline)
{
	if (result_file_close(&timeline->file) && !timeline->has_failed)
		return print_error("cannot write to %s: %m", timeline->path);
	return 0;
}
