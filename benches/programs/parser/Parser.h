#import "Nodes.h"

@interface Parser : Root
+ (instancetype)parserWithSource:(const char *)source;
- (id<Statement>)parseScript;
@end
