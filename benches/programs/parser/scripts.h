// The parser's input. Variables are single letters, and each script leaves its result in `r`.
#pragma once

static const struct {
  const char *name, *source;
  long expected;
} scripts[] = {
    {"primes below 100",
     "r = 0; n = 2;"
     "while (n < 100) {"
     "  d = 2; p = 1;"
     "  while (p * (d * d < n + 1)) { if (n % d == 0) p = 0; d = d + 1; }"
     "  r = r + p; n = n + 1;"
     "}",
     25},
    {"Collatz steps from 27",
     "r = 0; n = 27; while (n > 1) { if (n % 2) n = 3 * n + 1; else n = n / 2; r = r + 1; }", 111},
    {"Fibonacci number 50", "r = 0; b = 1; i = 0; while (i < 50) { t = r + b; r = b; b = t; i = i + 1; }",
     12586269025},
    {"greatest common divisor", "r = 1071; b = 462; while (b) { t = r % b; r = b; b = t; }", 21},
    {"precedence", "r = 2 + 3 * (4 - -5) - 100 / 5 / 2 + (1 < 2) - 17 % 5;", 18},
};

enum { ScriptCount = sizeof scripts / sizeof *scripts };

// A punctuation token's kind is its character.
enum { TokenEnd = 0, TokenNumber = 256, TokenVariable, TokenIf, TokenElse, TokenWhile, TokenEqual };
