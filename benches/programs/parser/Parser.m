#import "Parser.h"

#import "../support/program.h"
#import "Tokenizer.h"
#import "scripts.h"

@interface Token (Precedence)
// The precedence of a binary operator, or 0 for any other token.
@property(nonatomic, readonly) int precedence;
@end

@implementation Token (Precedence)
- (int)precedence {
  switch (self.kind) {
  case '<': case '>': case TokenEqual: return 1;
  case '+': case '-': return 2;
  case '*': case '/': case '%': return 3;
  default: return 0;
  }
}
@end

@interface Parser ()
@property(nonatomic, strong) Tokenizer *tokenizer;
@property(nonatomic, strong) Token *lookahead;
@end

@implementation Parser
+ (instancetype)parserWithSource:(const char *)source {
  Parser *parser = [[self alloc] init];
  parser.tokenizer = [[Tokenizer alloc] initWithSource:source];
  parser.lookahead = [parser.tokenizer readToken];
  return parser;
}

- (Token *)consumeToken {
  Token *token = self.lookahead;
  self.lookahead = [self.tokenizer readToken];
  return token;
}

- (BOOL)acceptKind:(int)kind {
  if (self.lookahead.kind != kind) return NO;
  [self consumeToken];
  return YES;
}

- (Token *)expectKind:(int)kind {
  CHECK(self.lookahead.kind == kind);
  return [self consumeToken];
}

- (id<Expression>)parseParenthesizedExpression {
  [self expectKind:'('];
  id<Expression> expression = [self parseExpressionAbovePrecedence:0];
  [self expectKind:')'];
  return expression;
}

- (id<Expression>)parseOperand {
  if (self.lookahead.kind == '(') return [self parseParenthesizedExpression];
  if ([self acceptKind:'-'])
    return [BinaryExpression expressionWithOperation:'-' left:[NumberExpression new] right:[self parseOperand]];
  if (self.lookahead.kind == TokenVariable) {
    VariableExpression *variable = [VariableExpression new];
    variable.index = [self consumeToken].value;
    return variable;
  }
  NumberExpression *number = [NumberExpression new];
  number.value = [self expectKind:TokenNumber].value;
  return number;
}

- (id<Expression>)parseExpressionAbovePrecedence:(int)precedence {
  id<Expression> left = [self parseOperand];
  while (self.lookahead.precedence > precedence) {
    Token *token = [self consumeToken];
    id<Expression> right = [self parseExpressionAbovePrecedence:token.precedence];
    left = [BinaryExpression expressionWithOperation:token.kind left:left right:right];
  }
  return left;
}

- (id<Statement>)parseStatement {
  if ([self acceptKind:'{']) return [self parseStatementsUntilKind:'}'];
  if ([self acceptKind:TokenIf]) {
    IfStatement *statement = [IfStatement new];
    statement.condition = [self parseParenthesizedExpression];
    statement.thenBranch = [self parseStatement];
    if ([self acceptKind:TokenElse]) statement.elseBranch = [self parseStatement];
    return statement;
  }
  if ([self acceptKind:TokenWhile]) {
    WhileStatement *statement = [WhileStatement new];
    statement.condition = [self parseParenthesizedExpression];
    statement.body = [self parseStatement];
    return statement;
  }
  AssignmentStatement *statement = [AssignmentStatement new];
  statement.index = [self expectKind:TokenVariable].value;
  [self expectKind:'='];
  statement.expression = [self parseExpressionAbovePrecedence:0];
  [self expectKind:';'];
  return statement;
}

- (id<Statement>)parseStatementsUntilKind:(int)kind {
  CompoundStatement *compound = [CompoundStatement new];
  while (![self acceptKind:kind]) [compound.statements addObject:[self parseStatement]];
  return compound;
}

- (id<Statement>)parseScript { return [self parseStatementsUntilKind:TokenEnd]; }
@end
