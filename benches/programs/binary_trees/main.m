// Allocates, traverses and frees complete binary trees while one large tree stays allocated.
#import "../support/Root.h"
#import "../support/program.h"

enum { MinimumDepth = 4, MaximumDepth = 12 };

@interface TreeNode : Root
@property(nonatomic, readonly) TreeNode *left;
@property(nonatomic, readonly) TreeNode *right;
+ (instancetype)treeWithDepth:(int)depth;
- (long)countNodes;
@end

@implementation TreeNode
+ (instancetype)treeWithDepth:(int)depth {
  if (depth == 0) return [[self alloc] init];
  return [[self alloc] initWithLeft:[self treeWithDepth:depth - 1] right:[self treeWithDepth:depth - 1]];
}

- (instancetype)initWithLeft:(TreeNode *)left right:(TreeNode *)right {
  if ((self = [super init])) {
    _left = left;
    _right = right;
  }
  return self;
}

- (long)countNodes { return self.left ? 1 + [self.left countNodes] + [self.right countNodes] : 1; }
@end

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 40);
  @autoreleasepool {
    TreeNode *longLivedTree = [TreeNode treeWithDepth:MaximumDepth + 1];
    for (int depth = MinimumDepth; depth <= MaximumDepth; depth += 2) {
      long treeCount = size << (MaximumDepth - depth), nodeCount = 0;
      for (long index = 0; index < treeCount; index++) {
        @autoreleasepool {
          nodeCount += [[TreeNode treeWithDepth:depth] countNodes];
        }
      }
      CHECK(nodeCount == treeCount * ((2L << depth) - 1));
      printf("%ld trees of depth %d: %ld nodes\n", treeCount, depth, nodeCount);
    }
    CHECK([longLivedTree countNodes] == (4L << MaximumDepth) - 1);
    printf("long-lived tree: %ld nodes\n", [longLivedTree countNodes]);
  }
}
