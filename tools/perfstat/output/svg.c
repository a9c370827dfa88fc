// SPDX-License-Identifier: GPL-2.0
/* The timeline as an SVG image. It is complete without its script, which adds zoom and search. */
#include "output/svg.h"

/* Browsers become very slow with many more elements. */
constexpr size_t MAX_BARS = 20000;

static const char style_sheet[] = {
#embed "timeline.css"
	, '\0'
};

static const char script[] = {
#embed "timeline.js"
	, '\0'
};

/* Omits the first line, which is the license identifier, and the tabs that indent the others. */
static void write_asset(FILE *out, const char *element, const char *text)
{
	fprintf(out, "<%s><![CDATA[", element);
	for (text = strchr(text, '\n'); *text; text++)
		if (*text != '\t')
			fputc(*text, out);
	fprintf(out, "]]></%s>\n", element);
}

/* The background is opaque, so that the image is legible on a page of any colour. */
static void write_prologue(FILE *out, int height)
{
	fputs("<svg xmlns=\"http://www.w3.org/2000/svg\" ", out);
	fprintf(out, "width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n", IMAGE_WIDTH, height,
		IMAGE_WIDTH, height);
	write_asset(out, "style", style_sheet);
	fputs("<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" ", out);
	fputs("patternTransform=\"rotate(45)\"><path class=\"hatch\" d=\"M2 0v5\"/></pattern>\n", out);
	fprintf(out, "<path class=\"background\" d=\"M0 0H%dV%dH0z\"/>\n", IMAGE_WIDTH, height);
}

static void write_svg(FILE *out, const struct timeline_layout *layout, const char *title)
{
	struct chart chart = {
		.profile = layout->profile,
		.layout = layout,
		.duration = MAX(layout->profile->duration, NSEC_PER_USEC),
	};
	char *heading __auto_free = nullptr;
	size_t heading_size;

	/* The prologue needs the height of the heading. */
	chart.out = open_text_stream(&heading, &heading_size);
	chart.plots_top = write_svg_heading(&chart, title);
	close_text_stream(chart.out);
	chart.out = out;
	chart.axis_y = chart.plots_top + get_plots_height(layout) + LINE_HEIGHT;
	chart.lanes_top = chart.axis_y + LINE_HEIGHT / 2;
	compute_lanes(&chart);

	write_prologue(out, chart.lanes_bottom + MARGIN);
	fputs(heading, out);
	write_svg_plots(&chart);
	write_time_axis(&chart);
	write_svg_lanes(&chart);
	write_script_data(&chart);
	write_asset(out, "script", script);
	fputs("</svg>\n", out);
	free(chart.lanes);
}

const struct timeline_format svg_format = { ".svg", MAX_BARS, write_svg };
