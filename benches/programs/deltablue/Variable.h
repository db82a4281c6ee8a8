#import "../support/List.h"

@class Constraint;

// In order of increasing strength.
typedef enum { StrengthWeakest, StrengthDefault, StrengthStrongDefault, StrengthPreferred, StrengthRequired } Strength;

@interface Variable : Root
@property(nonatomic) long value;
// Every constraint on this variable. Removing a constraint from its planner breaks the cycle.
@property(nonatomic, readonly) List<Constraint *> *constraints;
@property(nonatomic, strong) Constraint *determinedBy;
// The strength of the weakest constraint that could be revoked to let this variable change.
@property(nonatomic) Strength walkStrength;
// Whether the value stays the same while a plan runs.
@property(nonatomic, getter=isConstant) BOOL constant;
@property(nonatomic) long mark;
+ (instancetype)variableWithValue:(long)value;
- (void)removeConstraint:(Constraint *)constraint;
@end
