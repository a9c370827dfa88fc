/* SPDX-License-Identifier: GPL-2.0 */
/* Escaping text for each output format, and formatting numbers. */
#ifndef PERFSTAT_TEXT_H
#define PERFSTAT_TEXT_H

#include "common/common.h"

/*
 * Returns the length of the UTF-8 character at @text, or 0 if the first byte
 * must be escaped: it is invalid, or begins a control character.
 */
int get_printable_length(const char *text);

/* Equivalent to fputs(), but cheaper for short strings. Only for perfstat's own text. */
void write_unescaped(FILE *out, const char *text);

/* Writes nothing if @nr is negative. */
void write_spaces(FILE *out, int nr);

/* Writes each unprintable byte as \xNN, and returns the number of characters written. */
int write_terminal_text(FILE *out, const char *text);

/* Returns the number of characters that write_terminal_text() would write. */
int get_text_width(const char *text);

/* Like write_terminal_text(), but pads with spaces as printf's %*s does. */
void write_padded_text(FILE *out, const char *text, int width);

/*
 * Writes one CSV field, always on one line: escaped as for a terminal, and in
 * RFC 4180's quotes if it contains a quote or could be split at @separator.
 * Text that a spreadsheet would evaluate as a formula is prefixed with an
 * apostrophe, so @text must not be a negative number.
 */
void write_csv_text(FILE *out, const char *text, const char *separator);

/* Writes a JSON string with its quotes. An invalid byte becomes the text \xNN. */
void write_json_string(FILE *out, const char *text);

/* Writes at most @max_length characters, escaped for XML and for a terminal. */
void write_xml_text(FILE *out, const char *text, size_t max_length);

constexpr size_t NUMBER_SIZE = 64;

/* Formats @value in @buf, with commas between the thousands if @grouped. */
char *format_number(char buf[NUMBER_SIZE], long double value, int decimals, bool grouped);

/* Formats @value / 10^@decimals exactly, without floating-point arithmetic. */
char *format_fixed_point(char buf[NUMBER_SIZE], u64 value, int decimals);

#endif
