#import "Nodes.h"

#import "../support/program.h"
#import "scripts.h"

@implementation Environment {
  long _values[26];
}
- (long)valueAtIndex:(long)index { return _values[index]; }
- (void)setValue:(long)value atIndex:(long)index { _values[index] = value; }
@end

@implementation NumberExpression
- (long)evaluateInEnvironment:(Environment *)environment { return self.value; }
@end

@implementation VariableExpression
- (long)evaluateInEnvironment:(Environment *)environment { return [environment valueAtIndex:self.index]; }
@end

@interface BinaryExpression ()
@property(nonatomic) int operation;
@property(nonatomic, strong) id<Expression> left;
@property(nonatomic, strong) id<Expression> right;
@end

@implementation BinaryExpression
+ (instancetype)expressionWithOperation:(int)operation left:(id<Expression>)left right:(id<Expression>)right {
  BinaryExpression *expression = [[self alloc] init];
  expression.operation = operation;
  expression.left = left;
  expression.right = right;
  return expression;
}

- (long)evaluateInEnvironment:(Environment *)environment {
  long left = [self.left evaluateInEnvironment:environment];
  long right = [self.right evaluateInEnvironment:environment];
  switch (self.operation) {
  case '+': return left + right;
  case '-': return left - right;
  case '*': return left * right;
  case '/': return left / right;
  case '%': return left % right;
  case '<': return left < right;
  case '>': return left > right;
  case TokenEqual: return left == right;
  default: abort();
  }
}
@end

@implementation AssignmentStatement
- (void)executeInEnvironment:(Environment *)environment {
  [environment setValue:[self.expression evaluateInEnvironment:environment] atIndex:self.index];
}
@end

@implementation IfStatement
- (void)executeInEnvironment:(Environment *)environment {
  if ([self.condition evaluateInEnvironment:environment])
    [self.thenBranch executeInEnvironment:environment];
  else
    [self.elseBranch executeInEnvironment:environment];
}
@end

@implementation WhileStatement
- (void)executeInEnvironment:(Environment *)environment {
  while ([self.condition evaluateInEnvironment:environment]) [self.body executeInEnvironment:environment];
}
@end

@implementation CompoundStatement
- (instancetype)init {
  if ((self = [super init])) _statements = [List list];
  return self;
}

- (void)executeInEnvironment:(Environment *)environment {
  List<id<Statement>> *statements = self.statements;
  for (long index = 0; index < statements.count; index++) [statements[index] executeInEnvironment:environment];
}
@end
