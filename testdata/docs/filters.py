def smoothed(table):
    return table.assign(angle=table.angle.rolling(3, center=True, min_periods=1).mean())
