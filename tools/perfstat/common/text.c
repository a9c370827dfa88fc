// SPDX-License-Identifier: GPL-2.0
/* Escaping text for each output format, and formatting numbers. */
#include <math.h>

#include "common/text.h"

/* The distance from an ASCII character to its fullwidth form in Unicode. */
constexpr u32 FULLWIDTH_OFFSET = 0xfee0;

/* Returns the length of a well-formed character, or 0. */
static int decode_utf8(const char *text, u32 *code)
{
	static const u32 min_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code > 0xf4)
		return 0;
	*code &= 0x7f >> length;
	for (int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < min_code[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* C0 and C1 controls, line separators, bidirectional controls, and what XML forbids. */
static bool is_control(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff;
}

int get_printable_length(const char *text)
{
	u32 code;
	int length = decode_utf8(text, &code);

	return length && !is_control(code) ? length : 0;
}

/* The ASCII that no format escapes, which is nearly all text. */
static bool is_plain(char c)
{
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Writes one character or invalid byte, and advances *@text. Returns the width. */
static int write_special_character(FILE *out, const char **text, bool double_quotes)
{
	int length = get_printable_length(*text);

	if (out && double_quotes && **text == '"')
		putc_unlocked('"', out);
	if (out && length)
		fwrite_unlocked(*text, 1, length, out);
	else if (out)
		fprintf(out, "\\x%02x", (unsigned char)**text);
	*text += length ?: 1;
	return length ? 1 : 4;
}

static int write_escaped(FILE *out, const char *text, bool double_quotes)
{
	int width = 0;

	for (;;) {
		for (; is_plain(*text); text++, width++)
			if (out)
				putc_unlocked(*text, out);
		if (!*text)
			return width;
		width += write_special_character(out, &text, double_quotes);
	}
}

void write_unescaped(FILE *out, const char *text)
{
	while (*text)
		putc_unlocked(*text++, out);
}

void write_spaces(FILE *out, int nr)
{
	for (; nr > 0; nr--)
		putc_unlocked(' ', out);
}

int write_terminal_text(FILE *out, const char *text)
{
	return write_escaped(out, text, false);
}

int get_text_width(const char *text)
{
	return write_escaped(nullptr, text, false);
}

void write_padded_text(FILE *out, const char *text, int width)
{
	if (width > 0)
		write_spaces(out, width - get_text_width(text));
	write_spaces(out, -width - write_terminal_text(out, text));
}

static bool is_white_space(u32 code)
{
	return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xa0 ||
	       (code >= 0x2000 && code <= 0x200b) || code == 0x3000 || code == 0xfeff;
}

/* Whether a spreadsheet could evaluate @text. Some accept the fullwidth forms as well. */
static bool is_formula(const char *text)
{
	int length;
	u32 code;

	while ((length = decode_utf8(text, &code)) && is_white_space(code))
		text += length;
	if (code >= FULLWIDTH_OFFSET + '!' && code <= FULLWIDTH_OFFSET + '~')
		code -= FULLWIDTH_OFFSET;
	return length && (code == '=' || code == '+' || code == '-' || code == '@');
}

void write_csv_text(FILE *out, const char *text, const char *separator)
{
	bool formula = is_formula(text);
	/* A long separator could also begin in the text, and end in the one that follows. */
	bool quoted = strchr(text, '"') || strstr(text, separator) ||
		      (*text && strchr(separator, text[strlen(text) - 1])) ||
		      (formula && strchr(separator, '\''));

	if (quoted)
		putc_unlocked('"', out);
	if (formula)
		putc_unlocked('\'', out);
	write_escaped(out, text, true);
	if (quoted)
		putc_unlocked('"', out);
}

void write_json_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	while (*text) {
		u32 code;
		int length;

		if (is_plain(*text)) {
			putc_unlocked(*text++, out);
			continue;
		}
		length = decode_utf8(text, &code);
		if (!length)
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
		else if (is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", code);
		else
			fwrite_unlocked(text, 1, length, out);
		text += length ?: 1;
	}
	putc_unlocked('"', out);
}

void write_xml_text(FILE *out, const char *text, size_t max_length)
{
	for (; *text && max_length; max_length--) {
		int length = get_printable_length(text);

		if (!length)
			fprintf(out, "\\x%02x", (unsigned char)*text);
		else if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			fwrite(text, 1, length, out);
		text += length ?: 1;
	}
	if (*text)
		fputs("...", out);
}

/* Writes at least @min_digits digits that end before @end, and returns the first. */
static char *prepend_digits(char *end, u64 value, int min_digits, bool grouped)
{
	for (int n = 0; value || n < min_digits; n++, value /= 10) {
		if (grouped && n && n % 3 == 0)
			*--end = ',';
		*--end = '0' + value % 10;
	}
	return end;
}

static char *format_decimal(char buf[NUMBER_SIZE], bool negative, u64 whole, u64 fraction,
			    int decimals, bool grouped)
{
	char *start = buf + NUMBER_SIZE - 1;

	*start = '\0';
	if (decimals) {
		start = prepend_digits(start, fraction, decimals, false);
		*--start = '.';
	}
	start = prepend_digits(start, whole, 1, grouped);
	if (negative)
		*--start = '-';
	return memmove(buf, start, buf + NUMBER_SIZE - start);
}

static u64 get_power_of_ten(int exponent)
{
	u64 power = 1;

	while (exponent--)
		power *= 10;
	return power;
}

char *format_fixed_point(char buf[NUMBER_SIZE], u64 value, int decimals)
{
	u64 divisor = get_power_of_ten(decimals);

	return format_decimal(buf, false, value / divisor, value % divisor, decimals, false);
}

/* printf() uses multiple-precision arithmetic, which would be most of the cost of an interval. */
char *format_number(char buf[NUMBER_SIZE], long double value, int decimals, bool grouped)
{
	long double magnitude = fabsl(value);
	u64 whole, fraction, divisor = get_power_of_ten(decimals);

	if (!(magnitude <= UINT64_MAX)) {
		snprintf(buf, NUMBER_SIZE, "%.*Lf", decimals, value);
		return buf;
	}
	whole = decimals ? magnitude : rintl(magnitude);
	fraction = decimals ? rintl((magnitude - whole) * divisor) : 0;
	return format_decimal(buf, value < 0, whole + fraction / divisor, fraction % divisor,
			      decimals, grouped);
}
