#import "../support/List.h"

@interface Environment : Root
- (long)valueAtIndex:(long)index;
- (void)setValue:(long)value atIndex:(long)index;
@end

@protocol Expression
- (long)evaluateInEnvironment:(Environment *)environment;
@end

@protocol Statement
- (void)executeInEnvironment:(Environment *)environment;
@end

@interface NumberExpression : Root <Expression>
@property(nonatomic) long value;
@end

@interface VariableExpression : Root <Expression>
@property(nonatomic) long index;
@end

@interface BinaryExpression : Root <Expression>
// `operation` is the kind of the operator's token.
+ (instancetype)expressionWithOperation:(int)operation left:(id<Expression>)left right:(id<Expression>)right;
@end

@interface AssignmentStatement : Root <Statement>
@property(nonatomic) long index;
@property(nonatomic, strong) id<Expression> expression;
@end

@interface IfStatement : Root <Statement>
@property(nonatomic, strong) id<Expression> condition;
@property(nonatomic, strong) id<Statement> thenBranch;
@property(nonatomic, strong) id<Statement> elseBranch;
@end

@interface WhileStatement : Root <Statement>
@property(nonatomic, strong) id<Expression> condition;
@property(nonatomic, strong) id<Statement> body;
@end

@interface CompoundStatement : Root <Statement>
@property(nonatomic, readonly) List<id<Statement>> *statements;
@end
