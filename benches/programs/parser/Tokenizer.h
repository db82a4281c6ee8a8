#import "../support/Root.h"

@interface Token : Root
@property(nonatomic, readonly) int kind;
// The value of a number, or the index of a variable.
@property(nonatomic, readonly) long value;
@end

@interface Tokenizer : Root
- (instancetype)initWithSource:(const char *)source;
- (Token *)readToken;
@end
