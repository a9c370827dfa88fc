// SPDX-License-Identifier: GPL-2.0
/* Escaping and number formatting. */
#include <math.h>

#include "common/text.h"
#include "tests/unit/unit.h"

static void generate_name(char name[16])
{
	static const char *const pieces[] = {
		"a", ",", ";", "\"", "\n", "\r", "\033", " ", "\xc3\xa9", "\xe2\x82\xac",
		"\xf0\x9f\x98\x80", "\xc2\x9b", "\xe2\x80\xae", "\xed\xa0\x80", "\xc0\xaf", "\xff",
	};

	*name = '\0';
	for (int n = unit_get_random() % 8; n; n--)
		strncat(name, pieces[unit_get_random() % ARRAY_SIZE(pieces)], 15 - strlen(name));
}

static char *encode_utf8(char *to, unsigned long code)
{
	if (code >= 0x800)
		*to++ = 0xe0 | code >> 12;
	if (code >= 0x80)
		*to++ = code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6;
	*to++ = code >= 0x80 ? 0x80 | (code & 0x3f) : code;
	return to;
}

static unsigned long parse_hex_escape(const char **from, int digits)
{
	char hex[5] = "";

	memcpy(hex, *from + 2, digits);
	*from += 2 + digits;
	return strtoul(hex, nullptr, 16);
}

/* Decodes a field as a CSV or JSON reader would, and then converts \xNN into bytes. */
static bool decode_field(char *to, const char *from, bool json)
{
	bool quoted = *from == '"';

	for (from += quoted; *from;) {
		if (*from == '"' && (json || from[1] != '"')) {
			*to = '\0';
			return quoted && !from[1];
		}
		if (!get_printable_length(from) || (!quoted && strchr(",\"", *from)))
			return false;
		if (json && !strncmp(from, "\\u", 2)) {
			to = encode_utf8(to, parse_hex_escape(&from, 4));
			continue;
		}
		from += *from == (json ? '\\' : '"');
		if (!strncmp(from, "\\x", 2)) {
			*to++ = parse_hex_escape(&from, 2);
		} else {
			to = mempcpy(to, from, get_printable_length(from));
			from += get_printable_length(from);
		}
	}
	*to = '\0';
	return !quoted;
}

TEST(any_name_round_trips_through_csv_and_json)
{
	for (unsigned long round = unit_get_round_count(10000); round; round--) {
		char name[16], written[128] = "", decoded[128];
		FILE *out = fmemopen(written, sizeof(written), "w");
		bool json = round % 2;

		generate_name(name);
		/* A formula gets a prefix in CSV: see csv_text_is_never_a_formula. */
		if (!json && strcspn(name, "=+-@") == strspn(name, " \t\n\v\f\r"))
			continue;
		if (json)
			write_json_string(out, name);
		else
			write_csv_text(out, name, ",");
		fclose(out);
		if (CHECK(decode_field(decoded, written, json)))
			CHECK_STR(decoded, name);
	}
}

TEST(only_well_formed_printable_text_is_unescaped)
{
	static const char *const escaped[] = {
		"\n", "\x7f", "\x80", "\xc2\x9b", "\xc0\xaf", "\xe2\x80\xae", "\xe2\x82",
		"\xed\xa0\x80", "\xf4\x90\x80\x80",
	};

	for (size_t i = 0; i < ARRAY_SIZE(escaped); i++)
		CHECK_EQ(get_printable_length(escaped[i]), 0);
	CHECK_EQ(get_printable_length("\xf0\x9f\x98\x80"), 4);
	CHECK_EQ(get_text_width("\xc3\xa9\033"), 5);
}

TEST(numbers_are_formatted_as_printf_does)
{
	char actual[NUMBER_SIZE], expected[NUMBER_SIZE];

	CHECK_STR(format_number(actual, UINT64_MAX, 0, true), "18,446,744,073,709,551,615");
	CHECK_STR(format_number(actual, -123456.789, 2, true), "-123,456.79");
	CHECK_STR(format_number(actual, 999.9999, 3, true), "1,000.000");
	CHECK_STR(format_number(actual, 1e20L, 1, false), "100000000000000000000.0");
	for (unsigned long round = unit_get_round_count(20000); round; round--) {
		long double value = ldexpl(unit_get_random() >> 24,
					   (int)(unit_get_random() % 70) - 45);
		int decimals = unit_get_random() % 10;

		snprintf(expected, sizeof(expected), "%.*Lf", decimals, value);
		CHECK_STR(format_number(actual, value, decimals, false), expected);
	}
}

TEST(fixed_point_numbers_are_exact)
{
	char actual[NUMBER_SIZE];

	CHECK_STR(format_fixed_point(actual, UINT64_MAX, 9), "18446744073.709551615");
	CHECK_STR(format_fixed_point(actual, 30, 6), "0.000030");
	CHECK_STR(format_fixed_point(actual, 0, 0), "0");
}

static const char *format_csv_field(const char *text, const char *separator)
{
	static char field[64];
	FILE *out = fmemopen(field, sizeof(field), "w");

	write_csv_text(out, text, separator);
	fclose(out);
	return field;
}

TEST(csv_text_is_never_a_formula)
{
	static const char *const cases[][2] = {
		{ "=1+1", "'=1+1" }, { "+1", "'+1" }, { "-2+3", "'-2+3" },
		{ "@SUM(A1)", "'@SUM(A1)" }, { "  =1", "'  =1" }, { "\t=1", "'\\x09=1" },
		{ "\r@a", "'\\x0d@a" }, { "\u00a0=1", "'\u00a0=1" }, { "\uff1d1", "'\uff1d1" },
		{ "=f(a,\"b\")", "\"'=f(a,\"\"b\"\")\"" },
		{ "g++", "g++" }, { "a=b", "a=b" }, { " x-1", " x-1" }, { "'=1", "'=1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		CHECK_STR(format_csv_field(cases[i][0], ","), cases[i][1]);
	CHECK_STR(format_csv_field("=1", "'"), "\"'=1\"");
}
