// test: foundation
// test: arc
// test: flags -Wno-format
// Formats agree with printf, from variable arguments and from a va_list.
#include <wchar.h>

#include "values.h"

static NSString *format_with_va_list(NSString *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  NSString *text = [[NSString alloc] initWithFormat:format arguments:arguments];
  va_end(arguments);
  return text;
}

#define CHECK_FORMAT(expected, ...)                                            \
  do {                                                                         \
    CHECK_TEXT(([NSString stringWithFormat:__VA_ARGS__]), expected);           \
    CHECK_TEXT(format_with_va_list(__VA_ARGS__), expected);                    \
  } while (0)

#define CHECK_MATCHES_PRINTF(format, ...)                                      \
  do {                                                                         \
    char printed[1024];                                                        \
    snprintf(printed, sizeof printed, format, __VA_ARGS__);                    \
    CHECK_FORMAT(printed, @format, __VA_ARGS__);                               \
  } while (0)

static void test_nslog_writes_one_line_per_call(void) {
  FILE *log = tmpfile();
  CHECK_IN_CHILD(dup2(fileno(log), STDERR_FILENO); NSLog(@"%@ %.1f", @"é", 0.5); NSLog(@"again\n"));
  char first[32], second[32];
  rewind(log);
  CHECK_EQ(fscanf(log, "%*d-%*d-%*d %*d:%*d:%*f formats[%*d:%*d] %31[^\n]%*c", first), 1);
  CHECK_EQ(fscanf(log, "%*[^]]] %31[^\n]%*c", second), 1);
  CHECK_STR(first, "é 0.5");
  CHECK_STR(second, "again");
  CHECK_EQ(fgetc(log), EOF);
  fclose(log);
}

int main(void) {
  @autoreleasepool {
    CHECK_MATCHES_PRINTF("%d %i %u %hhd %hu %ld %llu %zu %td", -1, INT_MIN, -1, 200, 70000, LONG_MIN, ULLONG_MAX, (size_t)7, -7L);
    CHECK_MATCHES_PRINTF("%5d|%-5d|%05d|%+d|% d|%.3d|%#x|%X|%#o|%lx", 1, 2, -3, 4, 5, 6, 255, -1, 8, -1L);
    CHECK_MATCHES_PRINTF("%f %.2f %10.3e %g %G %a %#.0f %f %f", 1.5, 2.345f, 1e10, 1e-5, 1e20, 0.5, 3.0, INFINITY, 1e200);
    CHECK_MATCHES_PRINTF("%*d|%-*d|%*d|%.*f|%.*f", 4, 1, 4, 2, -4, 3, 1, 0.25, -1, 0.25);
    CHECK_MATCHES_PRINTF("%c|%3c|%s|%8s|%-8s|%.2s|%%|%p", 'a', 'b', "é", "cd", "ef", "ghi", (void *)test_nslog_writes_one_line_per_call);
    CHECK_MATCHES_PRINTF("%d %.20Lf %d %d %d %d %Lg %f", 1, 1 / 3.0L, 2, 3, 4, 5, 1e400L, 6.0);
    // More integer and floating-point arguments than there are registers.
    CHECK_MATCHES_PRINTF("%d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g", 0, .0, 1, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, .9);
    CHECK_MATCHES_PRINTF("%3$s %1$d %2$.1f %1$x %4$*1$d", 10, 0.5, "three", 4);

    CHECK_FORMAT("你好 (null) 42 NSArray <null>", @"%@ %@ %@ %@ %@", @"你好", nil, @42, [NSArray class], [NSNull null]);
    CHECK_FORMAT("乙, 甲", @"%2$@, %1$@", @"甲", @"乙");
    CHECK_FORMAT("   é|é   |ab", @"%4@|%-4@|%.2@", @"é", @"é", @"abc");
    CHECK_FORMAT("é🌍 é🌍 é🌍", @"%C%C%C %S %ls", 0xe9, 0xd83c, 0xdf0d, u"é🌍", L"é🌍");
    CHECK_FORMAT("(null) 0x0", @"%s %p", NULL, NULL);
    CHECK_FORMAT("50%y 100%", @"%d%y 100%", 50);
    CHECK_TEXT(([@"a" stringByAppendingFormat:@"%d%@", 1, @"b"]), "a1b");

    char *unterminated = malloc(2);
    memcpy(unterminated, "ab", 2);
    CHECK_FORMAT("ab", @"%.*s", 2, unterminated);
    free(unterminated);
    test_nslog_writes_one_line_per_call();
  }
}
