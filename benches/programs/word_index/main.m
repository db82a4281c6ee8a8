// Builds an inverted index over generated text, then searches it and ranks its words.
#import "../support/program.h"
#import "SearchIndex.h"

enum { DocumentCount = 40, SentenceCount = 8, SentenceLength = 10, QueryCount = 60 };

@interface TextGenerator : NSObject
- (NSString *)generateWord;
- (NSString *)generateText;
@end

@implementation TextGenerator {
  uint64_t _seed;
  NSMutableArray<NSString *> *_vocabulary;
}

- (instancetype)init {
  if ((self = [super init])) {
    NSArray<NSString *> *syllables = @[ @"ka", @"lor", @"mi", @"nesh", @"o", @"pra", @"su", @"tion" ];
    _vocabulary = [NSMutableArray array];
    for (NSUInteger number = 1; number <= 1000; number++) {
      NSMutableString *word = [NSMutableString string];
      for (NSUInteger digits = number; digits; digits /= syllables.count)
        [word appendString:syllables[digits % syllables.count]];
      [_vocabulary addObject:[word copy]];
    }
  }
  return self;
}

// Short words are the most frequent, as in natural text.
- (NSString *)generateWord {
  long limit = _vocabulary.count;
  for (int round = 0; round < 3; round++) limit = 1 + generate_random(&_seed, limit);
  return _vocabulary[limit - 1];
}

- (NSString *)generateText {
  NSMutableString *text = [NSMutableString string];
  for (int sentence = 0; sentence < SentenceCount; sentence++) {
    NSMutableArray<NSString *> *words = [NSMutableArray arrayWithObject:[self generateWord].capitalizedString];
    while (words.count < SentenceLength) [words addObject:[self generateWord]];
    [text appendFormat:@"%@. ", [words componentsJoinedByString:@" "]];
  }
  return text;
}
@end

static uint32_t updateChecksum(uint32_t checksum, NSString *string) {
  for (NSUInteger index = 0; index < string.length; index++) checksum = checksum * 31 + [string characterAtIndex:index];
  return checksum;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 36), entryCount = 0, matchCount = 0;
  uint32_t checksum = 0;
  @autoreleasepool {
    TextGenerator *generator = [TextGenerator new];
    for (long iteration = 0; iteration < size; iteration++) {
      @autoreleasepool {
        SearchIndex *index = [SearchIndex new];
        for (int number = 0; number < DocumentCount; number++) {
          NSString *title = [NSString stringWithFormat:@"%@ %d", [generator generateWord], number];
          [index addDocument:[Document documentWithTitle:title text:[generator generateText]]];
        }
        for (int number = 0; number < QueryCount; number++) {
          NSString *first = [generator generateWord], *second = [generator generateWord];
          NSString *query = [NSString stringWithFormat:@"%@, %@", first, second];
          NSArray<Document *> *matches = [index findDocumentsMatchingQuery:query];
          for (Document *document in matches) checksum = updateChecksum(checksum, document.title);
          NSString *text = matches.firstObject.text.lowercaseString;
          CHECK(!text || ([text containsString:first] && [text containsString:second]));
          matchCount += matches.count;
        }
        NSUInteger wordCount = 0;
        for (IndexEntry *entry in [index sortEntriesByFrequency]) {
          wordCount += entry.occurrenceCount;
          checksum = updateChecksum(checksum, entry.word);
          entryCount++;
        }
        CHECK(wordCount == DocumentCount * SentenceCount * SentenceLength);
      }
    }
  }
  printf("entries: %ld\nmatches: %ld\nchecksum: %08x\n", entryCount, matchCount, checksum);
}
