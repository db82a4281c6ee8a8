#import "Planner.h"

#import "../support/program.h"

@implementation Plan
- (instancetype)init {
  if ((self = [super init])) _steps = [List list];
  return self;
}

- (void)executeSteps {
  List<Constraint *> *steps = self.steps;
  for (long index = 0; index < steps.count; index++) [steps[index] computeOutput];
}
@end

@interface Planner ()
@property(nonatomic, readonly) List<Constraint *> *constraints;
@property(nonatomic) long lastMark;
@end

@implementation Planner
- (instancetype)init {
  if ((self = [super init])) _constraints = [List list];
  return self;
}

- (void)dealloc {
  for (long index = 0; index < _constraints.count; index++) [_constraints[index] removeFromGraph];
}

- (void)addConsumersOfVariable:(Variable *)variable toList:(List<Constraint *> *)pending {
  List<Constraint *> *constraints = variable.constraints;
  for (long index = 0; index < constraints.count; index++) {
    Constraint *constraint = constraints[index];
    if (constraint != variable.determinedBy && constraint.satisfied) [pending addObject:constraint];
  }
}

// Recalculates `first` and every constraint downstream of it.
- (void)propagateFromConstraint:(Constraint *)first mark:(long)mark {
  List<Constraint *> *pending = [List list];
  [pending addObject:first];
  while (pending.count) {
    Constraint *constraint = pending.lastObject;
    [pending removeLastObject];
    CHECK(constraint.output.mark != mark); // The graph is acyclic.
    [constraint recalculateOutput];
    [self addConsumersOfVariable:constraint.output toList:pending];
  }
}

// Satisfies `constraint` if it is strong enough, and then each constraint that this overrides.
- (void)satisfyConstraint:(Constraint *)constraint {
  long mark = ++self.lastMark;
  while (constraint) {
    [constraint chooseOutputWithMark:mark];
    if (!constraint.satisfied) {
      CHECK(constraint.strength != StrengthRequired);
      return;
    }
    [constraint markInputs:mark];
    Variable *output = constraint.output;
    Constraint *overridden = output.determinedBy;
    overridden.satisfied = NO;
    output.determinedBy = constraint;
    [self propagateFromConstraint:constraint mark:mark];
    output.mark = mark;
    constraint = overridden;
  }
}

- (void)addConstraint:(Constraint *)constraint {
  [self.constraints addObject:constraint];
  [constraint addToGraph];
  [self satisfyConstraint:constraint];
}

// Recalculates the graph downstream of `start`, and returns the unsatisfied constraints there.
- (List<Constraint *> *)resetFromVariable:(Variable *)start {
  start.walkStrength = StrengthWeakest;
  start.constant = YES;
  List<Constraint *> *unsatisfied = [List list];
  List<Variable *> *pending = [List list];
  [pending addObject:start];
  while (pending.count) {
    Variable *variable = pending.lastObject;
    [pending removeLastObject];
    for (long index = 0; index < variable.constraints.count; index++) {
      Constraint *constraint = variable.constraints[index];
      if (!constraint.satisfied) {
        [unsatisfied addObject:constraint];
      } else if (constraint != variable.determinedBy) {
        [constraint recalculateOutput];
        [pending addObject:constraint.output];
      }
    }
  }
  return unsatisfied;
}

- (void)removeConstraint:(Constraint *)constraint {
  [constraint removeFromGraph];
  [self.constraints removeObjectIdenticalTo:constraint];
  if (!constraint.satisfied) return;
  constraint.satisfied = NO;
  List<Constraint *> *candidates = [self resetFromVariable:constraint.output];
  for (int strength = StrengthRequired; strength > StrengthWeakest; strength--) {
    for (long index = 0; index < candidates.count; index++) {
      Constraint *candidate = candidates[index];
      if ((int)candidate.strength == strength && !candidate.satisfied) [self satisfyConstraint:candidate];
    }
  }
}

- (Plan *)makePlanForConstraint:(Constraint *)edit {
  long mark = ++self.lastMark;
  Plan *plan = [Plan new];
  List<Constraint *> *pending = [List list];
  if (edit.satisfied) [pending addObject:edit];
  while (pending.count) {
    Constraint *constraint = pending.lastObject;
    [pending removeLastObject];
    if (constraint.output.mark == mark || ![constraint hasKnownInputsWithMark:mark]) continue;
    [plan.steps addObject:constraint];
    constraint.output.mark = mark;
    [self addConsumersOfVariable:constraint.output toList:pending];
  }
  return plan;
}
@end
