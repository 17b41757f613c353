"""Calibrating and predicting on Dask inputs. These modules are imported only for them."""
