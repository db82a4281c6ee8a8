#import "SearchIndex.h"

@interface NSString (Words)
// Returns the lowercase words, without punctuation.
- (NSArray<NSString *> *)splitIntoWords;
@end

@implementation NSString (Words)
- (NSArray<NSString *> *)splitIntoWords {
  NSCharacterSet *punctuation = [NSCharacterSet characterSetWithCharactersInString:@".,"];
  NSMutableArray<NSString *> *words = [NSMutableArray array];
  for (NSString *component in [self componentsSeparatedByString:@" "]) {
    NSString *word = [component stringByTrimmingCharactersInSet:punctuation];
    if (word.length > 0) [words addObject:word.lowercaseString];
  }
  return words;
}
@end

@implementation Document
+ (instancetype)documentWithTitle:(NSString *)title text:(NSString *)text {
  return [[self alloc] initWithTitle:title text:text];
}

- (instancetype)initWithTitle:(NSString *)title text:(NSString *)text {
  if ((self = [super init])) {
    _title = [title copy];
    _text = [text copy];
  }
  return self;
}

- (NSComparisonResult)compareByTitle:(Document *)other { return [self.title compare:other.title]; }
@end

@implementation IndexEntry
- (instancetype)initWithWord:(NSString *)word {
  if ((self = [super init])) {
    _word = [word copy];
    _documents = [NSMutableSet set];
  }
  return self;
}

- (void)addOccurrenceInDocument:(Document *)document {
  _occurrenceCount++;
  [self.documents addObject:document];
}

- (NSComparisonResult)compareByFrequency:(IndexEntry *)other {
  if (self.occurrenceCount == other.occurrenceCount) return [self.word compare:other.word];
  return self.occurrenceCount > other.occurrenceCount ? NSOrderedAscending : NSOrderedDescending;
}
@end

@interface SearchIndex ()
@property(nonatomic, readonly) NSMutableDictionary<NSString *, IndexEntry *> *entries;
@end

@implementation SearchIndex
- (instancetype)init {
  if ((self = [super init])) _entries = [NSMutableDictionary dictionary];
  return self;
}

- (void)addDocument:(Document *)document {
  for (NSString *word in [document.text splitIntoWords]) {
    IndexEntry *entry = self.entries[word];
    if (!entry) {
      entry = [[IndexEntry alloc] initWithWord:word];
      self.entries[word] = entry;
    }
    [entry addOccurrenceInDocument:document];
  }
}

- (NSArray<Document *> *)findDocumentsMatchingQuery:(NSString *)query {
  NSSet<Document *> *matches = nil;
  for (NSString *word in [query splitIntoWords]) {
    NSMutableSet<Document *> *remaining = [NSMutableSet set];
    for (Document *document in self.entries[word].documents)
      if (!matches || [matches containsObject:document]) [remaining addObject:document];
    matches = remaining;
  }
  return [matches.allObjects sortedArrayUsingSelector:@selector(compareByTitle:)];
}

- (NSArray<IndexEntry *> *)sortEntriesByFrequency {
  return [self.entries.allValues sortedArrayUsingSelector:@selector(compareByFrequency:)];
}
@end
