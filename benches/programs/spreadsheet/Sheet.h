#import "Formulas.h"

@protocol SheetDelegate
- (void)sheet:(Sheet *)sheet didChangeValueAtAddress:(Address)address;
@end

@interface Sheet : Root
@property(nonatomic, weak) id<SheetDelegate> delegate;
@property(nonatomic, readonly) long evaluationCount;
- (instancetype)initWithRowCount:(int)rowCount columnCount:(int)columnCount;
// Invalidates the cell at `address` and its transitive dependents. A nil `formula` evaluates to 0.
- (void)setFormula:(id<Formula>)formula atAddress:(Address)address;
// Evaluates the cell at `address` first if it is stale.
- (Value *)valueAtAddress:(Address)address;
// Evaluates every stale cell.
- (void)recalculateCells;
@end
