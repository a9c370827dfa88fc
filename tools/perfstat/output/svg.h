/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the SVG timeline. From the top, it has a heading, plots, a time axis and lanes. */
#ifndef PERFSTAT_SVG_H
#define PERFSTAT_SVG_H

#include "output/format.h"

/* In pixels. */
constexpr int IMAGE_WIDTH = 1200;
constexpr int MARGIN = 24;
constexpr int CHART_WIDTH = IMAGE_WIDTH - 2 * MARGIN;
constexpr int LINE_HEIGHT = 20;
constexpr int TICK_SPACING = 80;
constexpr double CHARACTER_WIDTH = 6.65;	/* exact in labels, an estimate elsewhere */

/*
 * Up to MAX_UNPACKED_BARS, each bar has a lane of its own, so that its label can be
 * beside it. With more, up to MAX_UNIFORM_LANES lanes have the full height. Of more
 * lanes, only the MAX_LABELLED_LANES with the widest bars are high enough for labels,
 * and the others share the rest of MAX_LANES_HEIGHT.
 */
constexpr size_t MAX_UNPACKED_BARS = 48;
constexpr size_t MAX_UNIFORM_LANES = 24;
constexpr size_t MAX_LABELLED_LANES = 44;
constexpr int MAX_LANES_HEIGHT = 840;
constexpr int FULL_LANE_HEIGHT = 18;
constexpr int LABELLED_LANE_HEIGHT = 14;
constexpr int MAX_THIN_LANE_HEIGHT = 6;
constexpr int MIN_LABEL_WIDTH = 40;
constexpr int MIN_LABEL_LENGTH = 5;		/* in characters, of a shortened label */

/* The horizontal resolution of a plot. */
constexpr int NR_PLOT_COLUMNS = 4 * CHART_WIDTH;

/* The classes u0 and up of timeline.css. */
constexpr int NR_UTILISATION_LEVELS = 5;

struct lane {
	double max_bar_width;
	double y, height;
};

struct chart {
	FILE *out;
	const struct profile *profile;
	const struct timeline_layout *layout;
	double duration;	/* of the time axis, in nanoseconds */

	bool is_packed;
	struct lane *lanes;
	int plots_top, axis_y, lanes_top, lanes_bottom;
};

static inline double get_x(const struct chart *chart, double time)
{
	return MARGIN + time / chart->duration * CHART_WIDTH;
}

static inline const struct process *get_bar_process(const struct chart *chart, size_t index)
{
	return &chart->profile->process[chart->layout->bars[index].process];
}

/* svg_text.c. Like open_memstream() and fclose(), but these exit if memory is exhausted. */
FILE *open_text_stream(char **text, size_t *size);
void close_text_stream(FILE *stream);

const char *format_svg_duration(char buf[NUMBER_SIZE], u64 ns);

/* Writes a <text> element, and escapes the formatted text. @class may be empty. */
__printf(5, 6) void write_svg_text(FILE *out, const char *class, double x, double y,
				   const char *format, ...);

/*
 * Writes @text, escaped. If it has more than @max_length characters, an ellipsis replaces
 * those that follow the first @head_length, until it has @max_length.
 */
void write_shortened_text(FILE *out, const char *text, int max_length, int head_length);

/* svg_heading.c: returns the y coordinate below the heading. */
int write_svg_heading(const struct chart *chart, const char *title);

/* svg_plots.c */
int get_plots_height(const struct timeline_layout *layout);
void write_svg_plots(const struct chart *chart);
void write_time_axis(const struct chart *chart);

/* svg_lanes.c: compute_lanes() needs @lanes_top, and sets @is_packed, @lanes and @lanes_bottom. */
void compute_lanes(struct chart *chart);
void write_svg_lanes(const struct chart *chart);

/* svg_data.c */
void write_bar_tooltip(const struct chart *chart, size_t index, bool is_detailed);
void write_script_data(const struct chart *chart);

/* svg_compress.c: @text is lines that are escaped for a terminal. */
void write_compressed_text(FILE *out, const char *text);

#endif
