// SPDX-License-Identifier: GPL-2.0
/* Tables whose columns are as wide as their widest cell. */
#include "output/format.h"

void cells_add(struct cells *cells, char *text)
{
	*xarray_append(&cells->text, &cells->nr) = text;
}

void cells_add_copy(struct cells *cells, const char *text)
{
	cells_add(cells, xstrdup(text));
}

void cells_add_number(struct cells *cells, const char *prefix, long double value, int decimals)
{
	char buf[NUMBER_SIZE];

	cells_add(cells, xasprintf("%s%s", prefix,
				   format_number(buf, value, decimals, cells->group_digits)));
}

void cells_add_seconds(struct cells *cells, const char *prefix, u64 ns)
{
	cells_add_number(cells, prefix, (double)ns / NSEC_PER_SEC, 3);
}

static void write_cells(FILE *out, char *const *cell, size_t nr_lines, size_t per_line)
{
	int *width = xcalloc(per_line, sizeof(*width));

	for (size_t i = 0; i < nr_lines * per_line; i++)
		width[i % per_line] = MAX(width[i % per_line], get_text_width(cell[i]));
	width[0] = -width[0];
	width[per_line - 1] = 0;
	for (; nr_lines--; cell += per_line) {
		size_t nr = per_line;

		while (nr && !*cell[nr - 1])
			nr--;
		for (size_t i = 0; i < nr; i++) {
			fputs(i ? "  " : " ", out);
			write_padded_text(out, cell[i], nr > 1 ? width[i] : 0);
		}
		fputc('\n', out);
	}
	free(width);
}

void cells_print(struct cells *cells, FILE *out, size_t nr_lines)
{
	write_cells(out, cells->text, nr_lines, cells->nr / nr_lines);
	fputc('\n', out);
	for_each(text, cells->text, cells->nr)
		free(*text);
	free(cells->text);
}
