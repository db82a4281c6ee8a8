/* URL parsing. Fetching is unsupported. */
#pragma once
#import <Foundation/NSValue.h>

@interface NSURL : NSObject <NSCopying, NSSecureCoding>
/* These return nil if `string` is invalid under RFC 3987. */
+ (instancetype)URLWithString:(NSString *)string;
- (instancetype)initWithString:(NSString *)string;

@property(readonly, copy) NSString *absoluteString;
@property(readonly, copy) NSString *scheme;
@property(readonly, copy) NSString *host;
@property(readonly, copy) NSNumber *port;
/** The percent-decoded path. */
@property(readonly, copy) NSString *path;
@property(readonly, copy) NSString *query;
@property(readonly, copy) NSString *fragment;
@end
