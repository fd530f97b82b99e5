/* The tables of commands and flags, and the help that is printed from them. */
#pragma once

#include "cli/cli.h"

struct flag {
    uint64_t bit;
    char letter;
    const char *name, *argument, *help;
};

enum { NUM_FLAGS = 36 };
extern const struct flag flags[NUM_FLAGS];

/* NULL after the last. */
const command *command_at(int64_t index);
bool takes(const command *self, const struct flag *flag);
void print_overview(FILE *stream);
void print_help(const command *self);
