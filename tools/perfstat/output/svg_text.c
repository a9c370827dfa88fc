// SPDX-License-Identifier: GPL-2.0
/* The text of the SVG timeline. */
#include <stdarg.h>

#include "output/svg.h"

FILE *open_text_stream(char **text, size_t *size)
{
	return exit_if_null(open_memstream(text, size));
}

void close_text_stream(FILE *stream)
{
	exit_if_enomem(ferror(stream) | fclose(stream) ? -ENOMEM : 0);
}

const char *format_svg_duration(char buf[NUMBER_SIZE], u64 ns)
{
	if (ns >= NSEC_PER_SEC)
		snprintf(buf, NUMBER_SIZE, "%.2f s", (double)ns / NSEC_PER_SEC);
	else
		snprintf(buf, NUMBER_SIZE, "%.*f ms", ns < 10 * NSEC_PER_MSEC ? 2 : 1,
			 (double)ns / NSEC_PER_MSEC);
	return buf;
}

void write_svg_text(FILE *out, const char *class, double x, double y, const char *format, ...)
{
	char *text __auto_free = nullptr;
	va_list arguments;

	va_start(arguments, format);
	exit_if_enomem(vasprintf(&text, format, arguments) < 0 ? -ENOMEM : 0);
	va_end(arguments);
	fputs("<text", out);
	if (*class)
		fprintf(out, " class=\"%s\"", class);
	fprintf(out, " x=\"%.1f\" y=\"%g\">", x, y);
	write_xml_text(out, text, SIZE_MAX);
	fputs("</text>\n", out);
}

void write_shortened_text(FILE *out, const char *text, int max_length, int head_length)
{
	char *escaped __auto_free = nullptr;
	int length = get_text_width(text);
	char *head_end, *tail;
	FILE *stream;
	size_t size;

	if (length <= max_length) {
		write_xml_text(out, text, SIZE_MAX);
		return;
	}
	/* Each character of the escaped text is one of those that get_text_width() counts. */
	stream = open_text_stream(&escaped, &size);
	write_terminal_text(stream, text);
	close_text_stream(stream);
	head_end = escaped;
	for (int i = 0; i < head_length; i++)
		head_end += get_printable_length(head_end);
	tail = head_end;
	for (int i = max_length - 1; i < length; i++)
		tail += get_printable_length(tail);
	*head_end = '\0';
	write_xml_text(out, escaped, SIZE_MAX);
	fputs("\u2026", out);
	write_xml_text(out, tail, SIZE_MAX);
}
