// Models with manual reference counting.
// test: foundation
#include "raises.h"

@interface Note : HSModel {
@public
  NSString *title;
}
@property(retain) NSArray *lines;
@property(assign) id delegate;
@end

@implementation Note
- (void)dealloc {
  [title release];
  [_lines release];
  [super dealloc];
}
@end

int main(void) {
  Note *note, *copy;
  @autoreleasepool {
    NSString *json = @"{\"title\": \"a title of some length\", \"lines\": [1], \"delegate\": [2]}";
    note = [[Note hs_modelWithJSON:json error:NULL] retain];
    CHECK(!note.delegate);
    // Simulates a dangling pointer.
    note.delegate = (id)4096;
    CHECK([note.description hasSuffix:@"delegate = 0x1000;\n}"]);
    copy = [[NSKeyedUnarchiver unarchiveObjectWithData:[NSKeyedArchiver archivedDataWithRootObject:note]] retain];
  }
  CHECK(copy.retainCount == 1 && !copy.delegate);
  CHECK(note->title.retainCount == 1 && copy->title.retainCount == 1);
  CHECK([copy->title isEqual:@"a title of some length"]);
  [note release];
  [copy release];
}
