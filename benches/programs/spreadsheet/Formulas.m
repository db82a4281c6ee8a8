#import "Formulas.h"

#import "../support/program.h"
#import "Sheet.h"

@interface Constant ()
@property(nonatomic) Value *value;
@end

@implementation Constant
+ (instancetype)constantWithNumber:(long)number {
  Constant *constant = [self new];
  constant.value = [Value valueWithNumber:number];
  return constant;
}

- (Value *)evaluateInSheet:(Sheet *)sheet { return self.value; }
- (void)enumerateReferences:(AddressHandler)handler {}
@end

@interface Reference ()
@property(nonatomic) Address address;
@end

@implementation Reference
+ (instancetype)referenceWithRow:(int)row column:(int)column {
  Reference *reference = [self new];
  reference.address = (Address){row, column};
  return reference;
}

- (Value *)evaluateInSheet:(Sheet *)sheet { return [sheet valueAtAddress:self.address]; }
- (void)enumerateReferences:(AddressHandler)handler { handler(self.address); }
@end

@interface Operation ()
@property(nonatomic) Operator kind;
@property(nonatomic) id<Formula> left, right;
@end

@implementation Operation
+ (instancetype)operationWithOperator:(Operator)kind left:(id<Formula>)left right:(id<Formula>)right {
  Operation *operation = [self new];
  operation.kind = kind;
  operation.left = left;
  operation.right = right;
  return operation;
}

- (Value *)evaluateInSheet:(Sheet *)sheet {
  Value *left = [self.left evaluateInSheet:sheet];
  if (left.isError) return left;
  Value *right = [self.right evaluateInSheet:sheet];
  if (right.isError) return right;
  switch (self.kind) {
  case OperatorAdd: return [Value valueWithNumber:left.number + right.number];
  case OperatorSubtract: return [Value valueWithNumber:left.number - right.number];
  case OperatorMultiply: return [Value valueWithNumber:left.number * right.number];
  case OperatorGreater: return [Value valueWithNumber:left.number > right.number];
  case OperatorDivide:
    if (right.number == 0) return [Value valueWithErrorCode:ErrorCodeDivisionByZero];
    return [Value valueWithNumber:left.number / right.number];
  }
}

- (void)enumerateReferences:(AddressHandler)handler {
  [self.left enumerateReferences:handler];
  [self.right enumerateReferences:handler];
}
@end

@interface Conditional ()
@property(nonatomic) id<Formula> condition, consequent, alternative;
@end

@implementation Conditional
+ (instancetype)conditionalWithCondition:(id<Formula>)condition
                              consequent:(id<Formula>)consequent
                             alternative:(id<Formula>)alternative {
  Conditional *conditional = [self new];
  conditional.condition = condition;
  conditional.consequent = consequent;
  conditional.alternative = alternative;
  return conditional;
}

- (Value *)evaluateInSheet:(Sheet *)sheet {
  Value *condition = [self.condition evaluateInSheet:sheet];
  if (condition.isError) return condition;
  return [condition.number ? self.consequent : self.alternative evaluateInSheet:sheet];
}

- (void)enumerateReferences:(AddressHandler)handler {
  [self.condition enumerateReferences:handler];
  [self.consequent enumerateReferences:handler];
  [self.alternative enumerateReferences:handler];
}
@end

@interface Aggregate ()
@property(nonatomic) Address first, last;
@end

@implementation Aggregate
+ (instancetype)aggregateFrom:(Address)first to:(Address)last {
  Aggregate *aggregate = [self new];
  aggregate.first = first;
  aggregate.last = last;
  return aggregate;
}

- (long)combineResult:(long)result withNumber:(long)number {
  report_failure(__FILE__, __LINE__, "subclass overrides combineResult:withNumber:");
}

- (Value *)evaluateInSheet:(Sheet *)sheet {
  __block Value *error = nil;
  __block long result = 0, cellCount = 0;
  [self enumerateReferences:^(Address address) {
    Value *value = [sheet valueAtAddress:address];
    if (value.isError) error = value;
    else result = cellCount++ ? [self combineResult:result withNumber:value.number] : value.number;
  }];
  return error ? error : [Value valueWithNumber:result];
}

- (void)enumerateReferences:(AddressHandler)handler {
  for (int row = self.first.row; row <= self.last.row; row++)
    for (int column = self.first.column; column <= self.last.column; column++) handler((Address){row, column});
}
@end

@implementation Sum
- (long)combineResult:(long)result withNumber:(long)number { return result + number; }
@end

@implementation Maximum
- (long)combineResult:(long)result withNumber:(long)number { return number > result ? number : result; }
@end
