#import "Tokenizer.h"

#include <ctype.h>
#include <string.h>

#import "../support/program.h"
#import "scripts.h"

@implementation Token
+ (instancetype)tokenWithKind:(int)kind value:(long)value {
  return [[self alloc] initWithKind:kind value:value];
}

- (instancetype)initWithKind:(int)kind value:(long)value {
  if ((self = [super init])) {
    _kind = kind;
    _value = value;
  }
  return self;
}
@end

@interface Tokenizer ()
@property(nonatomic) const char *cursor;
@end

@implementation Tokenizer
- (instancetype)initWithSource:(const char *)source {
  if ((self = [super init])) _cursor = source;
  return self;
}

- (char)peekCharacter { return *self.cursor; }
- (char)readCharacter { return *self.cursor++; }

- (BOOL)acceptText:(const char *)text {
  size_t length = strlen(text);
  if (strncmp(self.cursor, text, length) != 0) return NO;
  self.cursor += length;
  return YES;
}

- (Token *)readToken {
  while (isspace([self peekCharacter])) [self readCharacter];
  if (![self peekCharacter]) return [Token tokenWithKind:TokenEnd value:0];
  if (isdigit([self peekCharacter])) {
    long value = 0;
    while (isdigit([self peekCharacter])) value = value * 10 + [self readCharacter] - '0';
    return [Token tokenWithKind:TokenNumber value:value];
  }
  if ([self acceptText:"if"]) return [Token tokenWithKind:TokenIf value:0];
  if ([self acceptText:"else"]) return [Token tokenWithKind:TokenElse value:0];
  if ([self acceptText:"while"]) return [Token tokenWithKind:TokenWhile value:0];
  if ([self acceptText:"=="]) return [Token tokenWithKind:TokenEqual value:0];
  char character = [self readCharacter];
  if (islower(character)) return [Token tokenWithKind:TokenVariable value:character - 'a'];
  return [Token tokenWithKind:character value:0];
}
@end
