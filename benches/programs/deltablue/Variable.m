#import "Constraints.h"

@implementation Variable
+ (instancetype)variableWithValue:(long)value {
  Variable *variable = [[self alloc] init];
  variable.value = value;
  return variable;
}

- (instancetype)init {
  if ((self = [super init])) {
    _constraints = [List list];
    _constant = YES;
  }
  return self;
}

- (void)removeConstraint:(Constraint *)constraint {
  [self.constraints removeObjectIdenticalTo:constraint];
  if (self.determinedBy == constraint) self.determinedBy = nil;
}
@end
