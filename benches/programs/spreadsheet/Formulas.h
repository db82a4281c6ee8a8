#import "Value.h"

@class Sheet;

typedef struct {
  int row, column;
} Address;

typedef void (^AddressHandler)(Address address);

@protocol Formula
- (Value *)evaluateInSheet:(Sheet *)sheet;
// Calls `handler` with the address of each cell that the formula can read.
- (void)enumerateReferences:(AddressHandler)handler;
@end

@interface Constant : Root <Formula>
+ (instancetype)constantWithNumber:(long)number;
@end

@interface Reference : Root <Formula>
+ (instancetype)referenceWithRow:(int)row column:(int)column;
@end

typedef enum { OperatorAdd, OperatorSubtract, OperatorMultiply, OperatorDivide, OperatorGreater } Operator;

@interface Operation : Root <Formula>
+ (instancetype)operationWithOperator:(Operator)kind left:(id<Formula>)left right:(id<Formula>)right;
@end

@interface Conditional : Root <Formula>
+ (instancetype)conditionalWithCondition:(id<Formula>)condition
                              consequent:(id<Formula>)consequent
                             alternative:(id<Formula>)alternative;
@end

// An abstract function of the rectangular range from `first` to `last`, inclusive.
@interface Aggregate : Root <Formula>
+ (instancetype)aggregateFrom:(Address)first to:(Address)last;
@end

@interface Sum : Aggregate
@end

@interface Maximum : Aggregate
@end
