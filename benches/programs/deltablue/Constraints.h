#import "Variable.h"

@interface Constraint : Root
@property(nonatomic, readonly) Strength strength;
@property(nonatomic, getter=isSatisfied) BOOL satisfied;
// Whether the constraint depends on a value from outside the graph.
@property(nonatomic, readonly, getter=isExternal) BOOL external;
@end

// The methods that each concrete subclass implements.
@interface Constraint (Abstract)
@property(nonatomic, readonly) Variable *output;
- (void)addToGraph;
- (void)removeFromGraph;
// Chooses an output that does not have `mark`, and sets `satisfied`.
- (void)chooseOutputWithMark:(long)mark;
- (void)markInputs:(long)mark;
- (BOOL)hasKnownInputsWithMark:(long)mark;
// Updates the walk strength of the output, and its value if it is constant.
- (void)recalculateOutput;
- (void)computeOutput;
@end

@interface UnaryConstraint : Constraint
+ (instancetype)constraintWithVariable:(Variable *)variable strength:(Strength)strength;
@end

// Keeps a variable's value.
@interface StayConstraint : UnaryConstraint
@end

// Lets the program assign to a variable.
@interface EditConstraint : UnaryConstraint
@end

// target = source
@interface EqualityConstraint : Constraint
+ (instancetype)constraintWithSource:(Variable *)source target:(Variable *)target strength:(Strength)strength;
@end

// target = source * scale + offset
@interface ScaleConstraint : EqualityConstraint
@property(nonatomic, strong) Variable *scale;
@property(nonatomic, strong) Variable *offset;
@end
