// Tokenizes, parses and evaluates scripts in a small imperative language.
#import "../support/program.h"
#import "Parser.h"
#import "scripts.h"

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 600), sums[ScriptCount] = {0};
  for (long iteration = 0; iteration < size; iteration++) {
    for (int index = 0; index < ScriptCount; index++) {
      @autoreleasepool {
        id<Statement> script = [[Parser parserWithSource:scripts[index].source] parseScript];
        Environment *environment = [Environment new];
        [script executeInEnvironment:environment];
        long result = [environment valueAtIndex:'r' - 'a'];
        CHECK(result == scripts[index].expected);
        sums[index] += result;
      }
    }
  }
  for (int index = 0; index < ScriptCount; index++) printf("%s: sum %ld\n", scripts[index].name, sums[index]);
}
