// The DeltaBlue incremental constraint solver (Freeman-Benson, Maloney and Borning).
#import "../support/program.h"
#import "Planner.h"

enum { VariableCount = 100 };

// Propagates values along a chain of equalities. Returns the sum of the last variable's values.
static long solveChain(void) {
  Planner *planner = [Planner new];
  Variable *first = [Variable variableWithValue:0], *last = first;
  for (int index = 0; index < VariableCount; index++) {
    Variable *next = [Variable variableWithValue:0];
    [planner addConstraint:[EqualityConstraint constraintWithSource:last target:next strength:StrengthRequired]];
    last = next;
  }
  [planner addConstraint:[StayConstraint constraintWithVariable:last strength:StrengthStrongDefault]];
  Constraint *edit = [EditConstraint constraintWithVariable:first strength:StrengthPreferred];
  [planner addConstraint:edit];
  Plan *plan = [planner makePlanForConstraint:edit];
  long sum = 0;
  for (long value = 0; value < 100; value++) {
    first.value = value;
    [plan executeSteps];
    CHECK(last.value == value);
    sum += last.value;
  }
  [planner removeConstraint:edit];
  return sum;
}

static void editVariable(Planner *planner, Variable *variable, long value) {
  Constraint *edit = [EditConstraint constraintWithVariable:variable strength:StrengthPreferred];
  [planner addConstraint:edit];
  Plan *plan = [planner makePlanForConstraint:edit];
  for (int repetition = 0; repetition < 10; repetition++) {
    variable.value = value;
    [plan executeSteps];
  }
  [planner removeConstraint:edit];
}

// Edits pairs of variables that share a scale and an offset. Returns the sum of the targets.
static long solveProjection(void) {
  Planner *planner = [Planner new];
  Variable *scale = [Variable variableWithValue:10], *offset = [Variable variableWithValue:1000];
  Variable *source, *target;
  List<Variable *> *targets = [List list];
  for (int index = 0; index < VariableCount; index++) {
    source = [Variable variableWithValue:index];
    target = [Variable variableWithValue:index];
    [targets addObject:target];
    [planner addConstraint:[StayConstraint constraintWithVariable:source strength:StrengthDefault]];
    ScaleConstraint *constraint = [ScaleConstraint constraintWithSource:source target:target strength:StrengthRequired];
    constraint.scale = scale;
    constraint.offset = offset;
    [planner addConstraint:constraint];
  }
  editVariable(planner, source, 17);
  CHECK(target.value == 1170);
  editVariable(planner, target, 1050);
  CHECK(source.value == 5);
  editVariable(planner, scale, 5);
  editVariable(planner, offset, 2000);
  long sum = 0;
  for (int index = 0; index < VariableCount - 1; index++) {
    CHECK(targets[index].value == index * 5 + 2000);
    sum += targets[index].value;
  }
  return sum;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 120), chainSum = 0, projectionSum = 0;
  for (long iteration = 0; iteration < size; iteration++) {
    @autoreleasepool {
      chainSum += solveChain();
      projectionSum += solveProjection();
    }
  }
  printf("chain: %ld\nprojection: %ld\n", chainSum, projectionSum);
}
