// SPDX-License-Identifier: GPL-2.0
/* The plots and the time axis of the SVG timeline. */
#include <math.h>

#include "output/svg.h"

/* In pixels. A plot has its caption above it. */
constexpr int PLOT_HEIGHT = 40;
constexpr int PLOT_PITCH = PLOT_HEIGHT + LINE_HEIGHT;

static const struct plot_style {
	const char *class, *caption, *unit;
	double unit_size;
	int decimals;
	bool is_rate;		/* a column has the mean of its time range, not the maximum */
} plot_styles[NR_SERIES] = {
	[SERIES_BUSY_CPUS] = { "cpus", "Busy CPUs", "", 1, 1, true },
	[SERIES_RSS] = { "memory", "Memory (rss)", " MiB", 1 << 20, 1 },
	[SERIES_LIVE_TASKS] = { "tasks", "Live tasks", "", 1, 0 },
};

/* A series without points has only a caption. */
static int get_plot_pitch(const struct time_series *series)
{
	return series->nr_points ? PLOT_PITCH : LINE_HEIGHT;
}

int get_plots_height(const struct timeline_layout *layout)
{
	int height = 0;

	for (size_t i = 0; i < NR_SERIES; i++)
		height += get_plot_pitch(&layout->series[i]);
	return height;
}

/* Reads a series one column at a time. @value holds until the time of @next. */
struct series_cursor {
	const struct series_point *next, *end;
	double value;
};

static double read_column(struct series_cursor *cursor, double start, double end, bool is_rate)
{
	double integral = 0, max_value = cursor->value, time = start;

	for (; cursor->next < cursor->end && cursor->next->time < end; cursor->next++) {
		integral += cursor->value * (cursor->next->time - time);
		time = cursor->next->time;
		cursor->value = cursor->next->value;
		max_value = MAX(max_value, cursor->value);
	}
	return is_rate ? (integral + cursor->value * (end - time)) / (end - start) : max_value;
}

static void write_area(const struct chart *chart, const struct time_series *series,
		       const struct plot_style *style)
{
	struct series_cursor cursor = { series->points, series->points + series->nr_points };
	double column_time = chart->duration / NR_PLOT_COLUMNS;
	int drawn_column = 0, drawn_height = 0;

	fprintf(chart->out, "<path class=\"%s\" d=\"M0 %d", style->class, PLOT_HEIGHT);
	for (int i = 0; i < NR_PLOT_COLUMNS; i++) {
		double value = read_column(&cursor, i * column_time, (i + 1) * column_time,
					   style->is_rate);
		int height = round(PLOT_HEIGHT * value / (series->max_value ?: 1));

		if (height == drawn_height)
			continue;
		fprintf(chart->out, "h%dv%d", i - drawn_column, drawn_height - height);
		drawn_column = i;
		drawn_height = height;
	}
	fprintf(chart->out, "H%dV%dz\"/>", NR_PLOT_COLUMNS, PLOT_HEIGHT);
}

static void write_plot_band(const struct chart *chart, const char *class, u64 start, u64 end)
{
	fprintf(chart->out, "<path class=\"%s\" d=\"M%.1f 0H%.1fv%dH%.1fz\"/>", class,
		start / chart->duration * NR_PLOT_COLUMNS, end / chart->duration * NR_PLOT_COLUMNS,
		PLOT_HEIGHT, start / chart->duration * NR_PLOT_COLUMNS);
}

/* Each plot is a nested <svg>, which timeline.js zooms by setting its viewBox. */
static void write_plot(const struct chart *chart, enum series_index index, int top)
{
	const struct time_series *series = &chart->layout->series[index];
	const struct plot_style *style = &plot_styles[index];
	int caption_y = top + LINE_HEIGHT - 4;
	char number[NUMBER_SIZE];

	if (!series->nr_points) {
		write_svg_text(chart->out, "note", MARGIN, caption_y, "%s: unknown", style->caption);
		return;
	}
	write_svg_text(chart->out, "note", MARGIN, caption_y, "%s, peak %s%s", style->caption,
		       format_number(number, series->max_value / style->unit_size, style->decimals,
				     true), style->unit);
	fprintf(chart->out, "<svg x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" ", MARGIN,
		top + LINE_HEIGHT, CHART_WIDTH, PLOT_HEIGHT);
	fprintf(chart->out, "viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", NR_PLOT_COLUMNS,
		PLOT_HEIGHT);
	write_plot_band(chart, "plot", 0, chart->duration);
	if (index == SERIES_BUSY_CPUS)
		for_each(stretch, chart->profile->stretch, chart->profile->nr_stretches)
			write_plot_band(chart, "serial", stretch->start, stretch->end);
	write_area(chart, series, style);
	fputs("</svg>\n", chart->out);
}

void write_svg_plots(const struct chart *chart)
{
	int top = chart->plots_top;

	fputs("<g id=\"plots\">\n", chart->out);
	for (size_t i = 0; i < NR_SERIES; i++) {
		write_plot(chart, i, top);
		top += get_plot_pitch(&chart->layout->series[i]);
	}
	fputs("</g>\n", chart->out);
}

/* Returns the smallest of 1, 2, 5, 10, 20... that is at least @minimum. */
static double round_up_tick_step(double minimum)
{
	double power = pow(10, floor(log10(minimum)));

	if (minimum <= 2 * power)
		return minimum <= power ? power : 2 * power;
	return minimum <= 5 * power ? 5 * power : 10 * power;
}

void write_time_axis(const struct chart *chart)
{
	double step = round_up_tick_step(MAX(chart->duration * TICK_SPACING / CHART_WIDTH,
					     NSEC_PER_USEC));
	bool is_in_seconds = chart->duration >= NSEC_PER_SEC;
	int nr_ticks = chart->duration / step + 1;
	FILE *out = chart->out;

	fputs("<path id=\"grid\" d=\"", out);
	for (int i = 0; i < nr_ticks; i++)
		fprintf(out, "M%.1f %dV%d", get_x(chart, i * step), chart->axis_y + 4,
			chart->lanes_bottom);
	fputs("\"/>\n<g id=\"axis\">\n", out);
	for (int i = 0; i < nr_ticks; i++)
		write_svg_text(out, "", get_x(chart, i * step), chart->axis_y, "%.15g %s",
			       i * step / (is_in_seconds ? NSEC_PER_SEC : NSEC_PER_MSEC),
			       is_in_seconds ? "s" : "ms");
	fputs("</g>\n", out);
}
