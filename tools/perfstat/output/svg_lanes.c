// SPDX-License-Identifier: GPL-2.0
/* The bars of the SVG timeline. timeline.js draws a zoomed view by the same rules. */
#include <ctype.h>
#include <math.h>

#include "output/svg.h"

/* Without scripts, only about this many of the widest bars have a detailed tooltip. */
constexpr size_t MAX_DETAILED_TOOLTIPS = 200;

struct box {
	double x, y, width, height;
};

static double get_bar_width(const struct chart *chart, size_t index)
{
	const struct bar *bar = &chart->layout->bars[index];

	return get_x(chart, bar->end) - get_x(chart, bar->start);
}

static struct lane *get_lane(const struct chart *chart, size_t index)
{
	return &chart->lanes[chart->is_packed ? chart->layout->bars[index].lane : index];
}

static size_t count_wide_lanes(const struct lane *lanes, size_t nr_lanes, double min_bar_width)
{
	size_t nr = 0;

	for_each(lane, lanes, nr_lanes)
		nr += lane->max_bar_width >= min_bar_width;
	return nr;
}

/* Returns the y coordinate below the last lane. */
static double compute_lane_heights(struct lane *lanes, size_t nr_lanes, bool is_uniform, double y)
{
	double labelled_height = is_uniform ? FULL_LANE_HEIGHT : LABELLED_LANE_HEIGHT;
	double min_bar_width = is_uniform ? 0 : MIN_LABEL_WIDTH, thin_height;
	size_t nr_labelled;

	while (!is_uniform && count_wide_lanes(lanes, nr_lanes, min_bar_width) > MAX_LABELLED_LANES)
		min_bar_width *= 1.1;
	nr_labelled = count_wide_lanes(lanes, nr_lanes, min_bar_width);
	thin_height = (MAX_LANES_HEIGHT - nr_labelled * labelled_height) /
		      (nr_lanes - nr_labelled ?: 1);
	for_each(lane, lanes, nr_lanes) {
		lane->y = y;
		lane->height = lane->max_bar_width >= min_bar_width ?
			       labelled_height : MIN(thin_height, MAX_THIN_LANE_HEIGHT);
		y += lane->height;
	}
	return y;
}

void compute_lanes(struct chart *chart)
{
	const struct timeline_layout *layout = chart->layout;
	size_t nr_lanes;
	bool is_uniform;

	chart->is_packed = layout->nr_bars > MAX_UNPACKED_BARS;
	nr_lanes = chart->is_packed ? layout->nr_lanes : layout->nr_bars;
	chart->lanes = xcalloc(nr_lanes, sizeof(struct lane));
	for (size_t i = 0; i < layout->nr_bars; i++) {
		struct lane *lane = get_lane(chart, i);

		lane->max_bar_width = MAX(lane->max_bar_width, get_bar_width(chart, i));
	}
	is_uniform = !chart->is_packed || nr_lanes <= MAX_UNIFORM_LANES;
	chart->lanes_bottom = ceil(compute_lane_heights(chart->lanes, nr_lanes, is_uniform,
							chart->lanes_top));
}

/* Large bars are separated by a gap, and small bars have a minimum size. */
static struct box get_box(const struct chart *chart, size_t index)
{
	const struct lane *lane = get_lane(chart, index);
	double width = get_bar_width(chart, index);

	return (struct box){
		.x = get_x(chart, chart->layout->bars[index].start),
		.y = lane->y,
		.width = width > 3 ? width - 0.7 : MAX(width, chart->is_packed ? 0.5 : 2),
		.height = lane->height > 3 ? lane->height - 1 : MAX(lane->height, 0.1),
	};
}

/* Rounds to a tenth of a pixel, for printing with %g. */
static double round_pixels(double value)
{
	return round(10 * value) / 10;
}

/* A process has the colour of the program in which it used the most CPU time. */
static size_t get_colour(const struct chart *chart, const struct process *process)
{
	const struct top_list *top = &chart->layout->top_programs;
	const struct process_image *largest = &chart->profile->image[process->last_image];
	size_t rank = 0;

	for_each_image(image, chart->profile->image, process)
		if (image->significant && image->cpu_time > largest->cpu_time)
			largest = image;
	while (rank < top->nr &&
	       strcmp(chart->profile->program[top->index[rank]].name, largest->command_line->program))
		rank++;
	return rank < top->nr ? rank : NR_COLOURED_PROGRAMS;
}

/* The levels are uneven, so that a process that competes for a CPU differs from an idle one. */
static int get_utilisation_level(const struct process *process)
{
	static const double thresholds[NR_UTILISATION_LEVELS - 1] = { 0.05, 0.25, 0.5, 0.8 };
	int level = 0;

	for_each(threshold, thresholds, ARRAY_SIZE(thresholds))
		level += process->cpu_time > *threshold * (process->end - process->start);
	return level;
}

static void write_bar_class(const struct chart *chart, const struct process *process)
{
	const struct top_list *slowest = &chart->layout->slowest_processes;

	if (process->has_cpu_time || process->cpu_time)
		fprintf(chart->out, "c%zu u%d", get_colour(chart, process),
			get_utilisation_level(process));
	else
		fputs("unknown", chart->out);
	if (top_list_find_rank(slowest, process - chart->profile->process) < slowest->nr)
		fputs(" slowest", chart->out);
}

static size_t count_wide_bars(const struct chart *chart, double min_width)
{
	size_t nr = 0;

	for (size_t i = 0; i < chart->layout->nr_bars; i++)
		nr += get_bar_width(chart, i) >= min_width;
	return nr;
}

static void write_bars(const struct chart *chart)
{
	double min_detailed_width = 0;
	FILE *out = chart->out;

	while (count_wide_bars(chart, min_detailed_width) > MAX_DETAILED_TOOLTIPS)
		min_detailed_width = MAX(1.1 * min_detailed_width, 0.5);
	fputs("<g id=\"bars\">\n", out);
	for (size_t i = 0; i < chart->layout->nr_bars; i++) {
		struct box box = get_box(chart, i);

		fputs("<rect class=\"", out);
		write_bar_class(chart, get_bar_process(chart, i));
		fprintf(out, "\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\">",
			round_pixels(box.x), round_pixels(box.y), round_pixels(box.width),
			round_pixels(box.height));
		write_bar_tooltip(chart, i, get_bar_width(chart, i) >= min_detailed_width);
		fputs("</rect>\n", out);
	}
	fputs("</g>\n", out);
}

/* A line from the start of a bar up to its parent. */
static void write_connectors(const struct chart *chart)
{
	fputs("<path id=\"connectors\" d=\"", chart->out);
	for (size_t i = 0; i < chart->layout->nr_bars; i++) {
		u32 parent = chart->layout->bars[i].parent;
		struct box box = get_box(chart, i), parent_box;

		if (parent == NO_INDEX || (chart->is_packed && box.width < MIN_LABEL_WIDTH))
			continue;
		parent_box = get_box(chart, parent);
		fprintf(chart->out, "M%g %gV%g", round_pixels(box.x + 0.5),
			round_pixels(box.y + box.height),
			round_pixels(parent_box.y + parent_box.height));
	}
	fputs("\"/>\n", chart->out);
}

/* A bar on the critical path is underlined. */
static void write_critical_path(const struct chart *chart)
{
	fputs("<path id=\"critical\" class=\"critical\" d=\"", chart->out);
	for (size_t i = 0; i < chart->layout->nr_bars; i++) {
		struct box box = get_box(chart, i);

		if (get_bar_process(chart, i)->critical)
			fprintf(chart->out, "M%g %gh%gv-%.2gh-%gz", round_pixels(box.x),
				round_pixels(box.y + box.height), round_pixels(box.width),
				MIN(box.height / 4, 2), round_pixels(box.width));
	}
	fputs("\"/>\n", chart->out);
}

/* Where a label is, and how many characters fit there. */
struct label_position {
	double x;
	int capacity;
	bool is_right_aligned;
};

static int get_capacity(double width)
{
	return floor((width - 6) / CHARACTER_WIDTH);
}

/* A label of @length characters that does not fit in its bar is beside it, if its lane is free. */
static struct label_position find_label_position(const struct chart *chart, struct box box,
						 int length)
{
	int inside = get_capacity(box.width), left = get_capacity(box.x - MARGIN);
	int right = get_capacity(MARGIN + CHART_WIDTH - box.x - box.width);

	if (!chart->is_packed && inside < length) {
		if (right >= length || right > MAX(left, inside))
			return (struct label_position){ box.x + box.width + 4, right };
		if (left > inside)
			return (struct label_position){ box.x - 4, left, true };
	}
	return (struct label_position){ box.x + 3, inside };
}

/*
 * Of a label that has more than @capacity characters, the last word or its last path
 * component says the most, unless it is an option or a number. The colour names the program.
 */
static const char *find_label_part(const char *label, int capacity)
{
	const char *part = label;

	for (const char *separator = " /"; *separator; separator++) {
		const char *last = strrchr(part, *separator);

		if (get_text_width(part) > capacity && last && isalpha((unsigned char)last[1]))
			part = last + 1;
	}
	return part;
}

static void write_label(const struct chart *chart, size_t index)
{
	const struct process *process = get_bar_process(chart, index);
	int label_length = get_text_width(process->label), full_length;
	struct box box = get_box(chart, index);
	struct label_position position;
	char duration[NUMBER_SIZE];

	format_svg_duration(duration, process->end - process->start);
	full_length = label_length + 2 + strlen(duration);
	position = find_label_position(chart, box, full_length);
	if (box.height < LABELLED_LANE_HEIGHT - 1 ||
	    position.capacity < MIN(label_length, MIN_LABEL_LENGTH))
		return;
	fprintf(chart->out, "<text%s x=\"%g\" y=\"%g\">",
		position.is_right_aligned ? " class=\"end\"" : "", round_pixels(position.x),
		round_pixels(box.y + box.height / 2 + 3));
	write_shortened_text(chart->out, find_label_part(process->label, position.capacity),
			     position.capacity, position.capacity - 1);
	if (position.capacity >= full_length)
		fprintf(chart->out, "  %s", duration);
	fputs("</text>\n", chart->out);
}

void write_svg_lanes(const struct chart *chart)
{
	write_connectors(chart);
	write_bars(chart);
	write_critical_path(chart);
	fputs("<g id=\"labels\">\n", chart->out);
	for (size_t i = 0; i < chart->layout->nr_bars; i++)
		write_label(chart, i);
	fputs("</g>\n", chart->out);
}
