// SPDX-License-Identifier: GPL-2.0
/*
 * LZ77 compression whose output is XML text. The command lines of a build repeat
 * nearly all of their bytes, also inside one argument such as that of "sh -c".
 *
 * MARKER starts a back-reference: three digits of distance and two of length, both in
 * bytes of UTF-8. One with distance 0 stands for MARKER itself. Any other character is a
 * literal. timeline.js has the decoder.
 */
#include "output/svg.h"

constexpr char MARKER = '`';

/* The digits are the 64 characters from '?' to '~', none of which XML escapes. */
constexpr int DIGIT_BITS = 6;
constexpr int DISTANCE_DIGITS = 3;
constexpr int LENGTH_DIGITS = 2;
constexpr size_t WINDOW_SIZE = 1 << DIGIT_BITS * DISTANCE_DIGITS;
constexpr size_t MAX_MATCH_LENGTH = (1 << DIGIT_BITS * LENGTH_DIGITS) - 1;
constexpr size_t MIN_MATCH_LENGTH = sizeof(u64);

constexpr int HASH_BITS = 16;
constexpr int MAX_CANDIDATES = 64;

/* Hash chains of the offsets below @nr_indexed. A link is an offset plus 1, or 0 at the end. */
struct compressor {
	const char *text;
	size_t size, nr_indexed;
	size_t head[1 << HASH_BITS];
	size_t previous[WINDOW_SIZE];
};

struct match {
	size_t distance, length;
};

static size_t *get_chain_head(struct compressor *compressor, size_t offset)
{
	u64 word;

	memcpy(&word, compressor->text + offset, sizeof(word));
	return &compressor->head[word * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS)];
}

static void index_text(struct compressor *compressor, size_t end)
{
	for (size_t offset = compressor->nr_indexed; offset < end; offset++) {
		size_t *head = get_chain_head(compressor, offset);

		compressor->previous[offset % WINDOW_SIZE] = *head;
		*head = offset + 1;
	}
	compressor->nr_indexed = end;
}

static bool is_continuation_byte(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Returns the longest match at @offset that ends at a character boundary. */
static struct match find_match(struct compressor *compressor, size_t offset)
{
	size_t max_length = MIN(compressor->size - offset, MAX_MATCH_LENGTH), link;
	const char *text = compressor->text + offset;
	struct match best = {};

	if (max_length < MIN_MATCH_LENGTH)
		return best;
	index_text(compressor, offset);
	link = *get_chain_head(compressor, offset);
	for (int i = 0; i < MAX_CANDIDATES && link && offset - (link - 1) < WINDOW_SIZE; i++) {
		const char *candidate = compressor->text + link - 1;
		size_t length = 0;

		if (candidate[best.length] == text[best.length])
			while (length < max_length && candidate[length] == text[length])
				length++;
		if (length > best.length)
			best = (struct match){ text - candidate, length };
		if (length == max_length)
			break;
		link = compressor->previous[(link - 1) % WINDOW_SIZE];
	}
	while (best.length && is_continuation_byte(text[best.length]))
		best.length--;
	return best;
}

static void write_digits(FILE *out, size_t value, int nr_digits)
{
	while (nr_digits--)
		fputc('?' + (value >> DIGIT_BITS * nr_digits) % BIT(DIGIT_BITS), out);
}

static void write_reference(FILE *out, struct match match)
{
	fputc(MARKER, out);
	write_digits(out, match.distance, DISTANCE_DIGITS);
	write_digits(out, match.length, LENGTH_DIGITS);
}

/* Writes the first character of @text, and returns its length. */
static size_t write_literal(FILE *out, const char *text)
{
	char character[5] = {};
	size_t length = get_printable_length(text) ?: 1;

	if (*text == MARKER)
		write_reference(out, (struct match){ 0, 1 });
	else if (*text == '\n')
		fputc('\n', out);
	else
		write_xml_text(out, memcpy(character, text, length), 1);
	return length;
}

void write_compressed_text(FILE *out, const char *text)
{
	struct compressor *compressor __auto_free = xcalloc(1, sizeof(*compressor));

	compressor->text = text;
	compressor->size = strlen(text);
	for (size_t offset = 0; offset < compressor->size;) {
		struct match match = find_match(compressor, offset);

		if (match.length < MIN_MATCH_LENGTH) {
			offset += write_literal(out, text + offset);
			continue;
		}
		write_reference(out, match);
		offset += match.length;
	}
}
