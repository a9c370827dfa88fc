// SPDX-License-Identifier: GPL-2.0
/*
 * A label is the name of a program, and the few arguments that identify its work.
 * The first of these rules that applies selects them:
 *
 *	a shell with -c		the script, or the source file that a long one names
 *	make			its directory and targets
 *	an interpreter		its script, module or code, and what follows
 *	a source file		the last one
 *	-o FILE			that file
 *	anything else		all arguments, or if they are too long the operands
 *
 * A path is cut to its last component, unless two files would then have one label.
 */
#include "analysis/tasks.h"

/* The bytes of a label after the program's name. */
constexpr size_t MAX_DETAIL_LENGTH = 40;
constexpr unsigned int MAX_PATH_COMPONENTS = 3;

/* Each list has a space before and after each word. */
static const char shells[] = " sh ash bash dash ksh zsh ";
static const char make_programs[] = " make gmake ninja ";
static const char interpreters[] = " python pypy perl ruby node php lua tclsh ";
static const char source_suffixes[] =
	" c cc cpp cxx c++ C m mm S i ii cu f f90 F90 rs go d zig swift java adb hs ml ";
static const char options_with_path[] =
	" -o -dumpbase -dumpbase-ext -dumpdir -MF -MT -MQ -include -imacros -main-file-name ";

struct label {
	const struct command_line *line;
	const char *first, *end;	/* the arguments after the program */
	unsigned int nr_components;	/* of a path */
	char detail[MAX_DETAIL_LENGTH + sizeof("...")];
	size_t length;
	bool overflowed;
};

static const char *get_next_argument(const char *argument)
{
	return argument + strlen(argument) + 1;
}

#define for_each_label_argument(argument, label)				\
	for (const char *argument = (label)->first; argument < (label)->end;	\
	     argument = get_next_argument(argument))

static bool is_listed(const char *list, const char *word, size_t length)
{
	for (const char *item = list + 1; *item; item = strchr(item, ' ') + 1)
		if (*item == *word && !strncmp(item, word, length) && item[length] == ' ')
			return true;
	return false;
}

/* Ignores a version, as in "python3.13". */
static bool is_program_listed(const char *list, const char *program)
{
	return is_listed(list, program, strcspn(program, "0123456789"));
}

static void append_text(struct label *label, const char *text, size_t length)
{
	size_t capacity = MAX_DETAIL_LENGTH - MIN(label->length, MAX_DETAIL_LENGTH);

	if (label->overflowed)
		return;
	label->overflowed = length > capacity;
	if (label->overflowed) {
		/* A UTF-8 character is never split. */
		for (length = capacity; length && (text[length] & 0xc0) == 0x80;)
			length--;
	}
	memcpy(label->detail + label->length, text, length);
	label->length += length;
	if (label->overflowed)
		memcpy(label->detail + label->length, "...", sizeof("..."));
}

static void append_word(struct label *label, const char *word)
{
	append_text(label, " ", 1);
	append_text(label, word, strlen(word));
}

static void clear_detail(struct label *label)
{
	*label = (struct label){ label->line, label->first, label->end, label->nr_components };
}

/* Returns the last *@nr components of @path, and subtracts their number from *@nr. */
static const char *find_last_components(const char *path, size_t length, unsigned int *nr)
{
	const char *start = path + length;

	while (start > path && start[-1] == '/')
		start--;
	for (; start > path; start--)
		if (start[-1] == '/' && !--*nr)
			return start;
	--*nr;
	return path;
}

/* A relative path that has too few components is completed from the working directory. */
static void append_path(struct label *label, const char *path, size_t length, bool use_cwd)
{
	unsigned int nr = label->nr_components;
	const char *tail = find_last_components(path, length, &nr), *cwd = label->line->cwd;

	append_text(label, " ", 1);
	if (nr && use_cwd && cwd && *path != '/' && *path != '.') {
		cwd = find_last_components(cwd, strlen(cwd), &nr);
		append_text(label, cwd, strlen(cwd));
		append_text(label, "/", 1);
	}
	append_text(label, tail, path + length - tail);
}

static void append_argument(struct label *label, const char *argument)
{
	if (*argument == '-' || strpbrk(argument, " \t\n="))
		append_word(label, argument);
	else
		append_path(label, argument, strlen(argument), false);
}

static bool is_source_file(const char *word, size_t length)
{
	const char *dot = memrchr(word, '.', length);

	return *word != '-' && dot && dot > word && dot[-1] != '/' && !memchr(word, ' ', length) &&
	       is_listed(source_suffixes, dot + 1, word + length - dot - 1);
}

/* Returns the argument after the last @option, or nullptr. */
static const char *find_option_value(const struct label *label, const char *option)
{
	const char *value = nullptr;

	for_each_label_argument(argument, label)
		if (!strcmp(argument, option) && get_next_argument(argument) < label->end)
			value = get_next_argument(argument);
	return value;
}

/* Appends @script with each run of white space as one space. */
static void append_script(struct label *label, const char *script)
{
	while (*(script += strspn(script, " \t\n")) && !label->overflowed) {
		size_t length = strcspn(script, " \t\n");

		append_text(label, " ", 1);
		append_text(label, script, length);
		script += length;
	}
}

/* Returns the argument after -c, which can end a group of options such as -ec; or nullptr. */
static const char *find_shell_script(const struct label *label)
{
	for_each_label_argument(argument, label)
		if (*argument == '-' && argument[1] != '-' && strchr(argument, 'c') &&
		    get_next_argument(argument) < label->end)
			return get_next_argument(argument);
		else if (*argument != '-' && strchr(argument, '.'))
			break;
	return nullptr;
}

static bool describe_shell(struct label *label)
{
	static const char separators[] = " \t\n;&|()<>'\"`";
	const char *script = find_shell_script(label);

	if (!script)
		return false;
	append_word(label, "-c");
	append_script(label, script);
	while (label->overflowed && *(script += strspn(script, separators))) {
		size_t length = strcspn(script, separators);

		if (is_source_file(script, length)) {
			clear_detail(label);
			append_word(label, "-c ...");
			append_path(label, script, length, true);
			break;
		}
		script += length;
	}
	return true;
}

/* Variables come last, because most of them are the same in each recursive make. */
static bool describe_make(struct label *label)
{
	const char *directory = find_option_value(label, "-C"), *variable = nullptr, *previous = "";

	if (directory) {
		append_word(label, "-C");
		if (*directory != '/' && strlen(directory) < MAX_DETAIL_LENGTH * 3 / 4)
			append_word(label, directory);
		else
			append_argument(label, directory);
	}
	for_each_label_argument(argument, label) {
		bool is_value = is_listed(" -C -f -I -j -l -o -W ", previous, strlen(previous)) &&
				(!strchr("jl", previous[1]) || strchr("0123456789", *argument));

		if (!strncmp(argument, "-C", 2) && argument[2])
			append_word(label, argument);
		else if (*argument != '-' && strchr(argument, '='))
			variable = variable ?: argument;
		else if (*argument != '-' && !is_value)
			append_word(label, argument);
		previous = argument;
	}
	if (variable && !directory)
		append_word(label, variable);
	return label->length;
}

/* The arguments are shown from the first operand, or the first of @code_options. */
static bool describe_interpreter(struct label *label, const char *code_options)
{
	bool has_started = false;

	for_each_label_argument(argument, label) {
		has_started |= *argument != '-' ||
			       is_listed(code_options, argument, strlen(argument));
		if (has_started && strpbrk(argument, " \t\n"))
			append_script(label, argument);
		else if (has_started)
			append_argument(label, argument);
	}
	return has_started;
}

static bool describe_files(struct label *label)
{
	const char *file = nullptr, *previous = "";

	for_each_label_argument(argument, label) {
		if (is_source_file(argument, strlen(argument)) &&
		    !is_listed(options_with_path, previous, strlen(previous)))
			file = argument;
		previous = argument;
	}
	file = file ?: find_option_value(label, "-o");
	if (file)
		append_path(label, file, strlen(file), true);
	return file;
}

static void describe_arguments(struct label *label)
{
	const char *last = nullptr, *previous = "";

	for_each_label_argument(argument, label) {
		append_argument(label, argument);
		last = argument;
	}
	if (!label->overflowed)
		return;
	clear_detail(label);
	/* What follows an option may be its value. */
	for_each_label_argument(argument, label) {
		if (*argument != '-' && (*previous != '-' || argument == last))
			append_argument(label, argument);
		previous = argument;
	}
	if (label->length && !label->overflowed)
		return;
	clear_detail(label);
	if (last != label->first)
		append_word(label, "...");
	append_argument(label, last);
}

const char *find_program_argument(const struct command_line *line, const char *comm)
{
	/* A script follows its interpreter, and at most one option. */
	size_t nr_candidates = 3;

	for_each_argument(argument, line) {
		if (!nr_candidates--)
			break;
		if (matches_comm(basename(argument), comm))
			return argument;
	}
	return nullptr;
}

static void describe_command(struct label *label)
{
	const char *program = label->line->program;

	if (is_program_listed(shells, program) &&
	    (describe_shell(label) || describe_interpreter(label, " ")))
		return;
	if (is_program_listed(make_programs, program) && describe_make(label))
		return;
	if (is_program_listed(interpreters, program) && describe_interpreter(label, " -c -e -m "))
		return;
	if (!describe_files(label))
		describe_arguments(label);
}

static const char *make_label(struct command_pool *pool, const struct command_line *line,
			      unsigned int nr_components)
{
	char *text __auto_free = nullptr;
	struct label label = { line, .nr_components = nr_components };

	if (!line->arguments_size || line->renamed)
		return line->program;
	label.first = get_next_argument(find_program_argument(line, line->program) ?:
					line->arguments);
	label.end = line->arguments + line->arguments_size;
	describe_command(&label);
	/* A longer path is of no use if it displaces the file's name. */
	if (nr_components > 1 && label.overflowed)
		return line->label;
	text = xasprintf("%s%s", line->program, label.detail);
	return command_pool_add_string(pool, text);
}

/* Gives paths @nr_components in the lines whose common label then becomes several. */
static void extend_ambiguous_labels(struct command_pool *pool, unsigned int nr_components)
{
	const char **extended __auto_free = xcalloc(pool->nr_lines, sizeof(*extended));
	bool *is_ambiguous __auto_free = xcalloc(pool->nr_lines, sizeof(*is_ambiguous));
	struct index_map first_lines __cleanup(index_map_free) = {};

	for (size_t i = 0; i < pool->nr_lines; i++) {
		u32 first = index_map_get(&first_lines, POINTER_KEY(pool->line[i]->label));

		if (first == NO_INDEX) {
			index_map_set(&first_lines, POINTER_KEY(pool->line[i]->label), i);
			continue;
		}
		if (!extended[first])
			extended[first] = make_label(pool, pool->line[first], nr_components);
		extended[i] = make_label(pool, pool->line[i], nr_components);
		is_ambiguous[first] |= extended[i] != extended[first];
	}
	for (size_t i = 0; i < pool->nr_lines; i++)
		if (is_ambiguous[index_map_get(&first_lines, POINTER_KEY(pool->line[i]->label))])
			pool->line[i]->label = extended[i];
}

void command_pool_assign_labels(struct command_pool *pool)
{
	for_each(line, pool->line, pool->nr_lines)
		(*line)->label = make_label(pool, *line, 1);
	for (unsigned int nr = 2; nr <= MAX_PATH_COMPONENTS; nr++)
		extend_ambiguous_labels(pool, nr);
}
