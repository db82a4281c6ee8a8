#import "Value.h"

@implementation Value
- (instancetype)initWithNumber:(long)number errorCode:(ErrorCode)errorCode {
  if ((self = [super init])) {
    _number = number;
    _errorCode = errorCode;
  }
  return self;
}

+ (instancetype)valueWithNumber:(long)number { return [[self alloc] initWithNumber:number errorCode:ErrorCodeNone]; }
+ (instancetype)valueWithErrorCode:(ErrorCode)errorCode { return [[self alloc] initWithNumber:0 errorCode:errorCode]; }
- (BOOL)isError { return self.errorCode != ErrorCodeNone; }
- (BOOL)isEqualToValue:(Value *)other { return other && self.number == other.number && self.errorCode == other.errorCode; }
@end
