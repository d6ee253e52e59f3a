from django.urls import path, re_path

from apps.reports.comparison.views import ComparisonView, comparison_page
from apps.reports.exports.formats import FORMATS
from apps.reports.exports.views import ExportView, MetadataView, PlanView, export_page
from apps.reports.monthly.views import ReportView, report_page

EXPORT = rf"^api/v1/sites/(?P<slug>[-\w]+)/export\.(?P<suffix>{'|'.join(FORMATS)})$"

urlpatterns = [
    path("sites/<slug:slug>/compare/", comparison_page, name="compare"),
    path("sites/<slug:slug>/report/", report_page, name="report"),
    path("sites/<slug:slug>/export/", export_page, name="export"),
    path("api/v1/sites/<slug:slug>/compare", ComparisonView.as_view()),
    path("api/v1/sites/<slug:slug>/report", ReportView.as_view()),
    path("api/v1/sites/<slug:slug>/export", PlanView.as_view()),
    path("api/v1/sites/<slug:slug>/export.csv-metadata.json", MetadataView.as_view()),
    re_path(EXPORT, ExportView.as_view()),
]
