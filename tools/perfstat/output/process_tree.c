// SPDX-License-Identifier: GPL-2.0
/* The tables of --tree: the collapsed process tree, and the summary by program. */
#include <math.h>

#include "output/format.h"

constexpr int BAR_WIDTH = 10;

struct grid {
	const struct profile *profile;
	struct tree_columns columns;
	bool is_tree;		/* false for the summary by program */
	struct tree_rows rows;
	struct cells cells;
};

static struct scaled_value sum_rows(const struct grid *grid, size_t from, size_t to, size_t column)
{
	struct scaled_value sum = {};

	for (size_t i = from; i < to; i++)
		add_value(&sum, grid->rows.row[i].own[column], grid->profile->column[column].event);
	return sum;
}

/* Returns @value in units of the last digit that is printed. */
static long double round_to_last_digit(const struct perfcounter_event_info *event, u64 value)
{
	return rintl((long double)value * event->scale * powl(10, get_event_decimals(event)));
}

/* Adds the part of a column that begins at the cumulative sum @offset. */
static void add_value_cell(struct grid *grid, size_t column, u64 offset, struct scaled_value part)
{
	const struct perfcounter_event_info *event = grid->profile->column[column].event;
	int decimals = get_event_decimals(event);

	/* Rounding the cumulative sums instead of the rows makes the printed values add up. */
	long double rounded = round_to_last_digit(event, offset + part.value) -
			      round_to_last_digit(event, offset);

	if (is_value_missing(part))
		cells_add_copy(&grid->cells, get_state_text(COUNT_NOT_COUNTED));
	else
		cells_add_number(&grid->cells, part.partial ? ">=" : "",
				 rounded / powl(10, decimals), decimals);
}

static void add_count(struct grid *grid, size_t from, size_t to, size_t column)
{
	bool is_maximum = grid->profile->column[column].event->maximum;

	add_value_cell(grid, column, is_maximum ? 0 : sum_rows(grid, 0, from, column).value,
		       sum_rows(grid, from, to, column));
}

/* A total can be exact even if its rows are lower bounds. */
static void add_total_count(struct grid *grid, size_t index)
{
	const struct profile_column *column = &grid->profile->column[index];
	struct scaled_value total = { column->total, column->incomplete };

	add_value_cell(grid, index, 0,
		       total.value ? total : sum_rows(grid, 0, grid->rows.nr, index));
}

static void add_percentage(struct grid *grid, size_t from, size_t to)
{
	size_t sort_column = grid->columns.sort_column;
	struct scaled_value sum = { .partial = true };
	char bar[BAR_WIDTH + 1] = "";
	double fraction;

	/* A profile without a per-task event has a total of 0 and no event in this column. */
	if (grid->profile->column[sort_column].total)
		sum = sum_rows(grid, from, to, sort_column);
	if (is_value_missing(sum)) {
		cells_add_copy(&grid->cells, "");
		return;
	}
	fraction = profile_get_fraction(grid->profile, sum.value, sort_column);
	memset(bar, '#', lround(fraction * BAR_WIDTH));
	cells_add(&grid->cells, xasprintf("%5.1f%%%s%s", 100 * fraction, *bar ? " " : "", bar));
}

/* Returns the lines that connect row @index to its parent, and its ancestors to their siblings. */
static char *format_branches(const struct tree_rows *rows, size_t index)
{
	size_t depth = rows->row[index].depth;
	char *text = xcalloc(depth + 1, 3);

	for (size_t i = 0; i <= index; i++) {
		const struct tree_row *row = &rows->row[i];
		bool last = row->subtree_end == rows->nr ||
			    rows->row[row->subtree_end].depth < row->depth;
		const char *part = i == index ? (last ? "`- " : "|- ") : (last ? "   " : "|  ");

		if (row->depth && row->subtree_end > index)
			memcpy(text + 3 * (row->depth - 1), part, 3);
	}
	return text;
}

static void add_label(struct grid *grid, size_t index)
{
	const struct tree_row *row = &grid->rows.row[index];
	const struct process *first = &grid->profile->process[row->first];
	char *prefix = format_branches(&grid->rows, index), suffix[NUMBER_SIZE + 3] = "";
	char number[NUMBER_SIZE], buf[EXIT_STATUS_SIZE];
	const char *status = "";

	if (row->nr_processes > 1) {
		format_number(number, row->nr_processes, 0, grid->cells.group_digits);
		sprintf(suffix, " x %s", number);
	}
	if (grid->is_tree && row->nr_processes == 1) {
		snprintf(suffix, sizeof(suffix), "%s", get_label_suffix(first));
		status = format_exit_status(buf, first);
	} else if (grid->is_tree && row->nr_running) {
		snprintf(buf, sizeof(buf), "%zu running", row->nr_running);
		status = buf;
	}
	cells_add(&grid->cells, xasprintf("%s%s%s%s%s%s", prefix, row->label, suffix,
					  *status ? " (" : "", status, *status ? ")" : ""));
	free(prefix);
}

static void add_times(struct grid *grid, const struct tree_row *row)
{
	const struct process *first = &grid->profile->process[row->first];

	if (row->nr_processes == 1 && first->state != TASK_UNATTRIBUTED)
		cells_add(&grid->cells, xasprintf("%u", first->pid));
	else
		cells_add_copy(&grid->cells, "-");
	if (first->state == TASK_UNATTRIBUTED)
		cells_add_copy(&grid->cells, "-");
	else
		cells_add_seconds(&grid->cells, "", row->start);
	if (first->state == TASK_UNATTRIBUTED ||
	    (first->state == TASK_LOST && row->nr_processes == 1))
		cells_add_copy(&grid->cells, "-");
	else
		cells_add_seconds(&grid->cells, row->nr_processes > 1 ? "<=" : "",
				  row->max_duration);
	if (row->critical_time)
		cells_add_seconds(&grid->cells, "", row->critical_time);
	else
		cells_add_copy(&grid->cells, "-");
}

static void add_row(struct grid *grid, size_t index)
{
	const struct tree_row *row = &grid->rows.row[index];

	add_label(grid, index);
	if (grid->is_tree)
		add_times(grid, row);
	for (size_t i = 0; i < grid->columns.nr; i++) {
		add_count(grid, index, index + 1, grid->columns.index[i]);
		if (grid->is_tree)
			add_count(grid, index, row->subtree_end, grid->columns.index[i]);
	}
	add_percentage(grid, index, row->subtree_end);
}

/* The first line has the event names, and the second the meaning of each column. */
static void add_heading(struct grid *grid, bool is_second_line)
{
	const struct profile_column *sorted = &grid->profile->column[grid->columns.sort_column];

	cells_add_copy(&grid->cells, !is_second_line ? "" : grid->is_tree ? "process" : "program");
	if (grid->is_tree) {
		cells_add_copy(&grid->cells, is_second_line ? "pid" : "");
		cells_add_copy(&grid->cells, is_second_line ? "sec" : "start");
		cells_add_copy(&grid->cells, is_second_line ? "sec" : "duration");
		cells_add_copy(&grid->cells, is_second_line ? "sec" : "critical");
	}
	for (size_t i = 0; i < grid->columns.nr; i++) {
		size_t column = grid->columns.index[i];
		const struct perfcounter_event_info *event = grid->profile->column[column].event;

		if (is_second_line)
			cells_add(&grid->cells, xasprintf("own%s%s", *event->unit ? " " : "",
							  event->unit));
		else
			cells_add_copy(&grid->cells, event->name);
		if (grid->is_tree)
			cells_add_copy(&grid->cells, is_second_line ? "subtree" : "");
	}
	cells_add_copy(&grid->cells,
		       !sorted->total ? "" : is_second_line ? sorted->event->name : "share of");
}

static void add_total(struct grid *grid)
{
	char number[NUMBER_SIZE];

	format_number(number, grid->profile->nr_attributed, 0, grid->cells.group_digits);
	cells_add(&grid->cells, xasprintf("total of %s", number));
	for (int i = 0; grid->is_tree && i < 4; i++)
		cells_add_copy(&grid->cells, "");
	for (size_t i = 0; i < grid->columns.nr; i++) {
		add_total_count(grid, grid->columns.index[i]);
		if (grid->is_tree)
			cells_add_copy(&grid->cells, "");
	}
	cells_add_copy(&grid->cells, "");
}

static void print_grid(FILE *out, struct grid grid)
{
	add_heading(&grid, false);
	add_heading(&grid, true);
	for (size_t i = 0; i < grid.rows.nr; i++)
		add_row(&grid, i);
	add_total(&grid);
	cells_print(&grid.cells, out, grid.rows.nr + 3);
}

static void print_notes(FILE *out, const struct process_tree *tree)
{
	const struct profile *profile = tree->profile;
	size_t nr_unknown_statuses = 0, nr_unknown_arguments = 0;
	bool estimated = false;

	for_each(process, profile->process, profile->nr_attributed) {
		nr_unknown_statuses += process->state == TASK_EXITED && process->status_unknown;
		nr_unknown_arguments += !process->command_line->arguments;
	}
	for_each(column, tree->columns.index, tree->columns.nr)
		estimated |= profile->column[*column].estimated;
	if (nr_unknown_statuses)
		fprintf(out, " The exit status of %zu process%s is unknown.\n", nr_unknown_statuses,
			nr_unknown_statuses > 1 ? "es" : "");
	if (nr_unknown_arguments)
		fprintf(out, " The arguments of %zu process%s are unknown (?).\n",
			nr_unknown_arguments, nr_unknown_arguments > 1 ? "es" : "");
	if (estimated)
		fputs(" The rows of an event that was multiplexed or scaled are estimates.\n", out);
	if (profile->nr_lost_records)
		fprintf(out, " %" PRIu64 " records were lost: their counts are unattributed.\n",
			profile->nr_lost_records);
}

void print_process_tree(struct output *output, const struct process_tree *tree)
{
	struct grid grid = {
		tree->profile, tree->columns, true, tree->processes, { output->group_digits }
	};

	print_grid(output->file, grid);
	grid.is_tree = false;
	grid.rows = tree->programs;
	print_grid(output->file, grid);
	print_time_summary(output, tree);
	print_notes(output->file, tree);
}
