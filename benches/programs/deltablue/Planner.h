#import "Constraints.h"

// Constraints in the order in which they must be computed.
@interface Plan : Root
@property(nonatomic, readonly) List<Constraint *> *steps;
- (void)executeSteps;
@end

// Owns a constraint graph and keeps it satisfied.
@interface Planner : Root
- (void)addConstraint:(Constraint *)constraint;
- (void)removeConstraint:(Constraint *)constraint;
// Returns the plan that propagates changes from `edit`.
- (Plan *)makePlanForConstraint:(Constraint *)edit;
@end
