#import "../support/Root.h"

typedef enum { ErrorCodeNone, ErrorCodeDivisionByZero, ErrorCodeCircularReference } ErrorCode;

// The immutable result of a formula: an integer or an error.
@interface Value : Root
@property(nonatomic, readonly) long number;
@property(nonatomic, readonly) ErrorCode errorCode;
@property(nonatomic, readonly) BOOL isError;
+ (instancetype)valueWithNumber:(long)number;
+ (instancetype)valueWithErrorCode:(ErrorCode)errorCode;
- (BOOL)isEqualToValue:(Value *)other;
@end
