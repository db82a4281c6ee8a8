#import "Constraints.h"

@implementation Constraint
- (instancetype)initWithStrength:(Strength)strength {
  if ((self = [super init])) _strength = strength;
  return self;
}

- (BOOL)isExternal { return NO; }
@end

@interface UnaryConstraint ()
@property(nonatomic, strong) Variable *variable;
@end

@implementation UnaryConstraint
+ (instancetype)constraintWithVariable:(Variable *)variable strength:(Strength)strength {
  UnaryConstraint *constraint = [[self alloc] initWithStrength:strength];
  constraint.variable = variable;
  return constraint;
}

- (Variable *)output { return self.variable; }
- (void)addToGraph { [self.variable.constraints addObject:self]; }
- (void)removeFromGraph { [self.variable removeConstraint:self]; }

- (void)chooseOutputWithMark:(long)mark {
  self.satisfied = self.variable.mark != mark && self.strength > self.variable.walkStrength;
}

- (void)markInputs:(long)mark {}
- (BOOL)hasKnownInputsWithMark:(long)mark { return YES; }

- (void)recalculateOutput {
  self.variable.walkStrength = self.strength;
  self.variable.constant = !self.external;
}

- (void)computeOutput {}
@end

@implementation StayConstraint
@end

@implementation EditConstraint
- (BOOL)isExternal { return YES; }
@end

@interface EqualityConstraint ()
@property(nonatomic, strong) Variable *source;
@property(nonatomic, strong) Variable *target;
@property(nonatomic, getter=isForward) BOOL forward;
@end

@implementation EqualityConstraint
+ (instancetype)constraintWithSource:(Variable *)source target:(Variable *)target strength:(Strength)strength {
  EqualityConstraint *constraint = [[self alloc] initWithStrength:strength];
  constraint.source = source;
  constraint.target = target;
  return constraint;
}

- (Variable *)input { return self.forward ? self.source : self.target; }
- (Variable *)output { return self.forward ? self.target : self.source; }

- (void)addToGraph {
  [self.source.constraints addObject:self];
  [self.target.constraints addObject:self];
}

- (void)removeFromGraph {
  [self.source removeConstraint:self];
  [self.target removeConstraint:self];
}

- (void)chooseOutputWithMark:(long)mark {
  Variable *source = self.source, *target = self.target;
  self.forward = source.mark == mark || (target.mark != mark && target.walkStrength <= source.walkStrength);
  self.satisfied = self.output.mark != mark && self.strength > self.output.walkStrength;
}

- (void)markInputs:(long)mark { self.input.mark = mark; }

- (BOOL)hasKnownInputsWithMark:(long)mark {
  Variable *input = self.input;
  return input.mark == mark || input.constant || !input.determinedBy;
}

- (BOOL)hasConstantInputs { return self.input.constant; }

- (void)recalculateOutput {
  Variable *output = self.output;
  Strength inputStrength = self.input.walkStrength;
  output.walkStrength = self.strength < inputStrength ? self.strength : inputStrength;
  output.constant = [self hasConstantInputs];
  if (output.constant) [self computeOutput];
}

- (void)computeOutput { self.output.value = self.input.value; }
@end

@implementation ScaleConstraint
- (void)addToGraph {
  [super addToGraph];
  [self.scale.constraints addObject:self];
  [self.offset.constraints addObject:self];
}

- (void)removeFromGraph {
  [super removeFromGraph];
  [self.scale removeConstraint:self];
  [self.offset removeConstraint:self];
}

- (void)markInputs:(long)mark {
  [super markInputs:mark];
  self.scale.mark = mark;
  self.offset.mark = mark;
}

- (BOOL)hasConstantInputs { return [super hasConstantInputs] && self.scale.constant && self.offset.constant; }

- (void)computeOutput {
  if (self.forward)
    self.target.value = self.source.value * self.scale.value + self.offset.value;
  else
    self.source.value = (self.target.value - self.offset.value) / self.scale.value;
}
@end
