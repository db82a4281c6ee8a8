#import <Foundation/Foundation.h>

@interface Document : NSObject
@property(nonatomic, readonly, copy) NSString *title;
@property(nonatomic, readonly, copy) NSString *text;
+ (instancetype)documentWithTitle:(NSString *)title text:(NSString *)text;
@end

// The occurrences of one word.
@interface IndexEntry : NSObject
@property(nonatomic, readonly, copy) NSString *word;
@property(nonatomic, readonly) NSUInteger occurrenceCount;
@property(nonatomic, readonly) NSMutableSet<Document *> *documents;
@end

@interface SearchIndex : NSObject
- (void)addDocument:(Document *)document;
// Returns the documents that contain every word of `query`, sorted by title.
- (NSArray<Document *> *)findDocumentsMatchingQuery:(NSString *)query;
// Returns the entries by decreasing occurrence count, then by word.
- (NSArray<IndexEntry *> *)sortEntriesByFrequency;
@end
