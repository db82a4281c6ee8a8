#import "Sheet.h"

#import "../support/List.h"

typedef enum { CellStateValid, CellStateStale, CellStateEvaluating } CellState;

@interface Cell : Root
@property(nonatomic) Address address;
@property(nonatomic) id<Formula> formula;
@property(nonatomic) Value *value;
@property(nonatomic) CellState state;
// The cells whose formulas refer to this cell, once per reference.
@property(nonatomic, readonly) List<Cell *> *dependents;
@end

@implementation Cell
- (instancetype)initWithAddress:(Address)address {
  if ((self = [super init])) {
    _address = address;
    _value = [Value valueWithNumber:0];
    _dependents = [List list];
  }
  return self;
}
@end

@interface Sheet ()
@property(nonatomic, readonly) List<List<Cell *> *> *rows;
@property(nonatomic, readonly) List<Cell *> *staleCells;
@end

@implementation Sheet
- (instancetype)initWithRowCount:(int)rowCount columnCount:(int)columnCount {
  if ((self = [super init])) {
    _rows = [List list];
    _staleCells = [List list];
    for (int row = 0; row < rowCount; row++) {
      List<Cell *> *cells = [List list];
      for (int column = 0; column < columnCount; column++)
        [cells addObject:[[Cell alloc] initWithAddress:(Address){row, column}]];
      [_rows addObject:cells];
    }
  }
  return self;
}

- (Cell *)cellAtAddress:(Address)address { return self.rows[address.row][address.column]; }

- (void)invalidateCell:(Cell *)cell {
  if (cell.state == CellStateStale) return;
  cell.state = CellStateStale;
  [self.staleCells addObject:cell];
  for (long index = 0; index < cell.dependents.count; index++) [self invalidateCell:cell.dependents[index]];
}

- (void)setFormula:(id<Formula>)formula atAddress:(Address)address {
  Cell *cell = [self cellAtAddress:address];
  [cell.formula enumerateReferences:^(Address precedent) {
    [[self cellAtAddress:precedent].dependents removeObjectIdenticalTo:cell];
  }];
  cell.formula = formula;
  [formula enumerateReferences:^(Address precedent) {
    [[self cellAtAddress:precedent].dependents addObject:cell];
  }];
  [self invalidateCell:cell];
}

- (void)evaluateCell:(Cell *)cell {
  _evaluationCount++;
  cell.state = CellStateEvaluating;
  Value *value = cell.formula ? [cell.formula evaluateInSheet:self] : [Value valueWithNumber:0];
  cell.state = CellStateValid;
  if ([value isEqualToValue:cell.value]) return;
  cell.value = value;
  [self.delegate sheet:self didChangeValueAtAddress:cell.address];
}

- (Value *)valueAtAddress:(Address)address {
  Cell *cell = [self cellAtAddress:address];
  if (cell.state == CellStateEvaluating) return [Value valueWithErrorCode:ErrorCodeCircularReference];
  if (cell.state == CellStateStale) [self evaluateCell:cell];
  return cell.value;
}

- (void)recalculateCells {
  while (self.staleCells.count > 0) {
    Cell *cell = self.staleCells.lastObject;
    [self.staleCells removeLastObject];
    if (cell.state == CellStateStale) [self evaluateCell:cell];
  }
}
@end
