// SPDX-License-Identifier: GPL-2.0
/* The heading of the SVG timeline: the command, a summary, the slowest processes and a legend. */
#include "output/svg.h"

/* In characters. The title shares its line with the controls of timeline.js. */
constexpr int MAX_TITLE_LENGTH = 56;
constexpr int MAX_ITEM_LENGTH = 72;

/* In pixels. */
constexpr int SWATCH_SIZE = 12;
constexpr int ITEM_GAP = 14;

/* Items follow each other from left to right, and wrap. @y is the baseline. */
struct flow {
	FILE *out;
	double x, y;
};

static void begin_line(struct flow *flow)
{
	flow->x = MARGIN;
	flow->y += LINE_HEIGHT;
}

/* Returns the x coordinate of a new item. */
static double add_item(struct flow *flow, double width)
{
	if (flow->x > MARGIN && flow->x + width > MARGIN + CHART_WIDTH)
		begin_line(flow);
	flow->x += width + ITEM_GAP;
	return flow->x - width - ITEM_GAP;
}

static void write_summary(const struct chart *chart, struct flow *flow)
{
	const struct profile *profile = chart->profile;
	char count[NUMBER_SIZE], duration[NUMBER_SIZE];

	begin_line(flow);
	write_svg_text(flow->out, "", flow->x, flow->y,
		       "%s process%s in %s, average parallelism %.2f CPUs",
		       format_number(count, profile->nr_attributed, 0, true),
		       profile->nr_attributed == 1 ? "" : "es",
		       format_svg_duration(duration, profile->duration),
		       profile_get_parallelism(profile));
	if (chart->layout->nr_bars < profile->nr_attributed) {
		begin_line(flow);
		write_svg_text(flow->out, "", flow->x, flow->y, "Only the %s longest are drawn.",
			       format_number(count, chart->layout->nr_bars, 0, true));
	}
	if (profile->nr_lost_records) {
		begin_line(flow);
		write_svg_text(flow->out, "", flow->x, flow->y,
			       "%" PRIu64 " records were lost, so some processes are missing.",
			       profile->nr_lost_records);
	}
}

/* Returns -1 if @process has no bar. */
static long find_bar(const struct timeline_layout *layout, u32 process)
{
	for_each(bar, layout->bars, layout->nr_bars)
		if (bar->process == process)
			return bar - layout->bars;
	return -1;
}

/* This is one text, so that the browser spaces it. A click on a name zooms to its process. */
static void write_slowest_processes(const struct chart *chart, struct flow *flow)
{
	const struct top_list *slowest = &chart->layout->slowest_processes;
	int capacity = CHART_WIDTH / CHARACTER_WIDTH - strlen("Slowest: ");

	begin_line(flow);
	fprintf(flow->out, "<text id=\"slowest\" x=\"%g\" y=\"%g\">Slowest: ", flow->x, flow->y);
	for (size_t i = 0; i < slowest->nr; i++) {
		const char *label = chart->profile->process[slowest->index[i]].label;
		char duration[NUMBER_SIZE];

		format_svg_duration(duration, slowest->weight[i]);
		capacity -= MIN(get_text_width(label), MAX_ITEM_LENGTH) + strlen(duration) + 6;
		if (capacity < 0)
			break;
		fprintf(flow->out, "%s<tspan%s data-bar=\"%ld\">", i ? ",  " : "",
			i ? "" : " class=\"strong\"", find_bar(chart->layout, slowest->index[i]));
		write_shortened_text(flow->out, label, MAX_ITEM_LENGTH, MAX_ITEM_LENGTH / 3);
		fprintf(flow->out, " (%s)</tspan>", duration);
	}
	fputs("</text>\n", flow->out);
}

static void write_swatch(const struct flow *flow, const char *class, double x, int height)
{
	fprintf(flow->out, "<path class=\"%s\" d=\"M%.1f %gh%dv-%dh-%dz\"/>", class, x, flow->y + 2,
		SWATCH_SIZE, height, SWATCH_SIZE);
}

static void write_legend_item(struct flow *flow, const char *class, int height, const char *text)
{
	double x = add_item(flow, SWATCH_SIZE + 4 + CHARACTER_WIDTH * get_text_width(text));

	write_swatch(flow, class, x, height);
	write_svg_text(flow->out, "", x + SWATCH_SIZE + 4, flow->y, "%s", text);
}

static void write_program_item(const struct chart *chart, struct flow *flow, size_t rank)
{
	const struct top_list *top = &chart->layout->top_programs;
	char class[NUMBER_SIZE], count[NUMBER_SIZE], share[NUMBER_SIZE] = "";
	const struct program *program;
	char *text;

	snprintf(class, sizeof(class), "c%zu", rank);
	if (rank == top->nr) {
		write_legend_item(flow, class, SWATCH_SIZE, "others");
		return;
	}
	program = &chart->profile->program[top->index[rank]];
	if (chart->profile->column[chart->layout->sort_column].total)
		snprintf(share, sizeof(share), ": %.1f%%", 100 * top->weight[rank]);
	format_number(count, program->nr_processes, 0, true);
	text = xasprintf("%s%s%s%s", program->name, program->nr_processes > 1 ? " x " : "",
			 program->nr_processes > 1 ? count : "", share);
	write_legend_item(flow, class, SWATCH_SIZE, text);
	free(text);
}

static void write_program_legend(const struct chart *chart, struct flow *flow)
{
	size_t nr_items = MIN(chart->profile->nr_programs, chart->layout->top_programs.nr + 1);

	begin_line(flow);
	for (size_t i = 0; i < nr_items; i++)
		write_program_item(chart, flow, i);
}

static void write_style_legend(const struct chart *chart, struct flow *flow)
{
	const struct profile_column *column = &chart->profile->column[chart->layout->sort_column];
	char class[NUMBER_SIZE];

	begin_line(flow);
	for (int level = 0; level < NR_UTILISATION_LEVELS - 1; level++) {
		snprintf(class, sizeof(class), "c0 u%d", level);
		write_swatch(flow, class, flow->x, SWATCH_SIZE);
		flow->x += SWATCH_SIZE;
	}
	write_legend_item(flow, "c0", SWATCH_SIZE, "waiting to running");
	write_legend_item(flow, "unknown", SWATCH_SIZE, "CPU time unknown");
	write_legend_item(flow, "c0 u0 slowest", SWATCH_SIZE, "slowest");
	write_legend_item(flow, "critical", 3, "on the critical path");
	write_legend_item(flow, "serial", SWATCH_SIZE, "at most one CPU busy");
	if (column->total)
		write_svg_text(flow->out, "note end", MARGIN + CHART_WIDTH, flow->y,
			       "Percentages are shares of %s.", column->event->name);
}

int write_svg_heading(const struct chart *chart, const char *title)
{
	struct flow flow = { chart->out, MARGIN, 1.5 * LINE_HEIGHT };

	fprintf(flow.out, "<text class=\"title\" x=\"%g\" y=\"%g\">", flow.x, flow.y);
	write_shortened_text(flow.out, title, MAX_TITLE_LENGTH, MAX_TITLE_LENGTH - 1);
	fputs("</text>\n", flow.out);
	flow.y += 2;
	write_summary(chart, &flow);
	write_slowest_processes(chart, &flow);
	flow.y += LINE_HEIGHT / 4;
	write_program_legend(chart, &flow);
	write_style_legend(chart, &flow);
	return flow.y + LINE_HEIGHT / 3;
}
